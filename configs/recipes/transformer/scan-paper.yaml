description: The Transformer of Csordás et al. (2021) on SCAN
tier: paper
model: {name: transformer, width: 128, heads: 8, feed_forward: 256, layers: 3, source_start: true}
data: {name: scan/length_cutoff26, dev_fraction: 0.1}
train: {steps: 50000, batch_size: 256, eval_every: 5000}
optimizer: {learning_rate: 0.001, clip_norm: 5.0}
decode: {max_length: 64}
