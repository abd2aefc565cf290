description: The relative Universal Transformer's paper recipe for cutoff 26, with a quarter of its batch
extends: relative-universal-transformer/scan-paper
tier: desk
train: {batch_size: 64}
