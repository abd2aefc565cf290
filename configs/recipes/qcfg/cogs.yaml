description: Grammar induction on COGS in the variable-free form
extends: qcfg/default
model: {forests: 25000, states: [4, 8, 16, 64, 64]}
data: {name: "cogs/variable_free:primitives=word"}
train: {steps: 500, batch_size: 128, buckets: 2}
