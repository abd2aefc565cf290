description: A small Transformer on COGS
extends: transformer/default
model: {copy_source: false, source_start: true}
data: {name: cogs}
train: {steps: 12000, eval_every: 2000}
decode: {max_length: 600}
