description: The Transformer of Csordás et al. (2021) on COGS
tier: paper
model: {name: transformer, width: 512, heads: 4, feed_forward: 512, layers: 2, source_start: true}
data: {name: cogs}
train: {steps: 50000, batch_size: 128, steps_per_dispatch: 4, eval_every: 5000}
optimizer: {learning_rate: 0.0001, clip_norm: 1.0}
decode: {max_length: 600}
