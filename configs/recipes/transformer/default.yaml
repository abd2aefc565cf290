description: A small Transformer that can copy, for your own data
model: {name: transformer, width: 128, heads: 4, feed_forward: 256, layers: 2, norm: pre, copy_source: true}
train: {steps: 3000, batch_size: 64, eval_every: 1000}
optimizer: {learning_rate: 0.002, schedule: linear, warmup_steps: 200, beta2: 0.98, clip_norm: 1.0}
