description: A small convolutional seq2seq model for your own data
model: {name: convs2s, embedding: 64, encoder: [{count: 4, channels: 64, kernel: 5}], max_positions: 256, dropout: 0.1}
train: {steps: 4000, batch_size: 16, buckets: 2, steps_per_dispatch: 25, save_every: 2000}
optimizer: {learning_rate: 0.003, schedule: linear, warmup_steps: 100, clip_norm: 1.0}
