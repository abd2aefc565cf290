description: A small Transformer on CFQ
extends: transformer/default
model: {heads: 8, copy_source: false, attention_dropout: 0.0}
data: {name: cfq/mcd1}
train: {steps: 8000, eval_every: 2000}
decode: {max_length: 200}
