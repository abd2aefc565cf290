description: The Universal Transformer of Keysers et al. (2020) on CFQ
extends: transformer/cfq-paper
# Their batch is 2,048 tokens.
model: {width: 256, heads: 4, feed_forward: 512, layers: 4, universal: true, step_signal: true}
train: {batch_size: 48}
optimizer: {learning_rate: 0.001565, warmup_steps: 8000}
