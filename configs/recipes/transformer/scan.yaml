description: A small Transformer on SCAN
extends: transformer/default
model: {width: 64, copy_source: false, attention_dropout: 0.0, dropout: 0.0}
data: {name: scan/simple}
train: {steps: 3000, buckets: 1, eval_every: 0}
optimizer: {learning_rate: 0.003}
decode: {max_length: 64}
