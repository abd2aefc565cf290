description: A plain Transformer on the output form of dangle/cogs
extends: transformer/cogs
data: {name: "cogs/variable_free:primitives=word"}
train: {steps: 10000, eval_every: 0}
decode: {max_length: 200}
