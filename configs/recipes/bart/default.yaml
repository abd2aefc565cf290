description: Fine-tune bart-base on your own data
init_from: hf:facebook/bart-base
model: {name: bart, whole_words: 100}
train: {steps: 300, batch_size: 16, buckets: 1, steps_per_dispatch: 1, log_every: 10, save_every: 300, keep_last: 1}
optimizer:
  {learning_rate: 0.0001, schedule: linear, warmup_steps: 20, weight_decay: 0.01, clip_norm: 1.0, freeze: [embedding/table]}
decode: {batch_size: 32}
