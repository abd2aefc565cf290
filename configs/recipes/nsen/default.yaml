description: A small Neural Shuffle-Exchange network for your own data
model: {name: nsen, channels: 32, blocks: 1, dropout: 0.0}
train: {steps: 4000, batch_size: 32, buckets: 1, steps_per_dispatch: 25, save_every: 2000}
optimizer: {learning_rate: 0.01, schedule: linear, warmup_steps: 100, clip_norm: 1.0}
