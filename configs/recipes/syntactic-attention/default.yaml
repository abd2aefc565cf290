description: Syntactic Attention for your own data, where each output word translates one input word
model: {name: syntactic-attention, meaning: 120, syntax: 64, hidden: 32, word_dropout: 0.06, dropout: 0.5, fixed_markers: true}
train: {steps: 5000, batch_size: 32, buckets: 2, steps_per_dispatch: 25, save_every: 2500}
optimizer: {learning_rate: 0.004, schedule: linear, warmup_steps: 50, weight_decay: 0.6, clip_norm: 1.0}
