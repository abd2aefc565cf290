description: The verb-equivariant model of Gordon et al. (2020), for add-jump and simple
tier: paper
model: {name: equivariant, word_classes: [verbs], channels: 64, teacher_forcing: 0.5, stop_at_predicted_end: true}
data: {name: scan/addprim_jump, resources: [word_classes], dev_fraction: 0.2}
train:
  {steps: 200000, batch_size: 1, sampling: replacement, buckets: 6, steps_per_dispatch: 100, log_every: 1000, save_every: 10000}
optimizer: {learning_rate: 0.0001, clip_norm: 5.0, clip_groups: [encoder]}
decode: {max_length: 50}
