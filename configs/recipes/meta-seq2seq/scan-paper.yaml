description: Meta seq2seq on add-jump by permutation, with the settings of Lake (2019)
tier: paper
model: {name: meta-seq2seq, word_classes: [verbs], hide: true_mapping, targets_per_row: 3}
data: {name: scan/addprim_jump, resources: [word_classes, commands]}
train: {steps: 10000, batch_size: 1}
# The authors also reset Adam's moments when the rate falls.
optimizer: {learning_rate: 0.001, schedule: exponential, decay_rate: 0.1, decay_steps: 5000, clip_norm: 50, clip_groups: [encoder]}
decode: {max_length: 50}
