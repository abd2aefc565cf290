description: The Universal Transformer of Keysers et al. (2020) on SCAN
extends: universal-transformer/cfq-paper
data: {name: scan/mcd1}
train: {batch_size: 128}
decode: {max_length: 64}
