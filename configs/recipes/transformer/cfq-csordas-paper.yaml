description: The Transformer of Csordás et al. (2021) on CFQ
tier: paper
model: {name: transformer, width: 128, heads: 16, feed_forward: 256, layers: 2, source_start: true}
data: {name: cfq/mcd1}
train: {steps: 35000, batch_size: 4096, microbatches: 8, steps_per_dispatch: 1, eval_every: 5000}
optimizer: {learning_rate: 0.001258, schedule: inverse_sqrt, warmup_steps: 4000, clip_norm: 1.0}
decode: {max_length: 200}
