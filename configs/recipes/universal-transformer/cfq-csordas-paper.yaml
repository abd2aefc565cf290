description: The Universal Transformer of Csordás et al. (2021) on CFQ
extends: transformer/cfq-csordas-paper
model: {width: 256, heads: 4, feed_forward: 512, layers: 6, universal: true}
train: {batch_size: 2048}
optimizer: {learning_rate: 0.001565, warmup_steps: 8000}
