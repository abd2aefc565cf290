description: A small Transformer on PCFG SET
extends: transformer/default
model: {positions: relative, attention_dropout: 0.0}
data: {name: pcfg}
train: {steps: 10000, eval_every: 2000}
decode: {max_length: 1000}
