description: A small Transformer on COGS
extends: transformer/default
model: {copy_source: false, source_start: true, attention_dropout: 0.0}
data: {name: cogs}
train: {steps: 15000, batch_size: 32, eval_every: 2500}
# A long memory of squared gradients gives large steps to the words that train shows once.
optimizer: {beta2: 0.999, weight_decay: 0.1}
decode: {max_length: 600}
