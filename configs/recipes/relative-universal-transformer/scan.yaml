description: A relative Universal Transformer on SCAN's length split at cutoff 26
extends: relative-universal-transformer/scan-paper
tier: desk
model: {width: 64, heads: 4, feed_forward: 128, attention_dropout: 0.0}
data: {dev_fraction: 0}
train: {steps: 10000, batch_size: 64, buckets: 1, eval_every: 2500}
optimizer: {learning_rate: 0.003, schedule: linear, warmup_steps: 200, clip_norm: 1.0}
