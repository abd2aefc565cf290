description: The LSTM with attention of Keysers et al. (2020) on SCAN
extends: lstm-attention/cfq-paper
data: {name: scan/mcd1}
train: {batch_size: 128}
decode: {max_length: 64}
