description: The Transformer of Keysers et al. (2020) on SCAN
extends: transformer/cfq-paper
# 4,096 target tokens are about 256 examples.
data: {name: scan/mcd1}
train: {batch_size: 256}
decode: {max_length: 64}
