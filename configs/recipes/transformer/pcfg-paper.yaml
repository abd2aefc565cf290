description: The Transformer of Csordás et al. (2021) on PCFG SET
tier: paper
model: {name: transformer, width: 512, heads: 8, feed_forward: 2048, layers: 6, source_start: true}
data: {name: pcfg/productivity}
train: {steps: 300000, batch_size: 64, steps_per_dispatch: 2, eval_every: 10000}
optimizer: {learning_rate: 0.0001, clip_norm: 1.0}
decode: {max_length: 1000}
