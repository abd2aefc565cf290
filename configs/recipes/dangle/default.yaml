description: A small Dangle for your own data, trained on a sample of each target's positions
model: {name: dangle, width: 64, heads: 4, feed_forward: 128, layers: 3, max_distance: 16, sampled_positions: 3}
train: {steps: 4000, batch_size: 32, buckets: 2}
optimizer: {learning_rate: 0.003, schedule: linear, warmup_steps: 300, beta2: 0.98, clip_norm: 1.0}
