description: A small Evolved Transformer for your own data
model: {name: evolved-transformer, width: 48, heads: 2, encoder_cells: 1, decoder_cells: 1}
train: {steps: 3000, batch_size: 32, buckets: 2}
optimizer: {learning_rate: 0.003, schedule: linear, warmup_steps: 200, beta2: 0.98, clip_norm: 1.0}
