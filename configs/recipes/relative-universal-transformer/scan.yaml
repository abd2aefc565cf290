description: A relative Universal Transformer on SCAN's length split at cutoff 26
extends: relative-universal-transformer/scan-paper
tier: desk
data: {dev_fraction: 0}
train: {steps: 15000, batch_size: 128, eval_every: 1000}
