description: The library's Neural Shuffle-Exchange network on SCAN; Furrer et al. give no settings
tier: paper
model: {name: nsen, channels: 384, blocks: 2, cells: 64}
data: {name: scan/addprim_jump}
train: {steps: 35000, batch_size: 64, buckets: 1, microbatches: 4}
optimizer: {learning_rate: 0.005103, schedule: inverse_sqrt, warmup_steps: 100, epsilon: 1.0e-5}
