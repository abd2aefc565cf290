description: An equivariant LSTM for your own data; name its word classes, or let one-word rows be one
extra_knowledge: [word_classes]
model: {name: equivariant, channels: 12}
train: {steps: 2500, batch_size: 32, buckets: 2, steps_per_dispatch: 25, save_every: 2500}
optimizer: {learning_rate: 0.005, schedule: linear, warmup_steps: 50, clip_norm: 1.0}
