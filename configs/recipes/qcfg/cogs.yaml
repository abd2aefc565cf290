description: Grammar induction on COGS in the variable-free form
extends: qcfg/default
model: {forests: 25000}
data: {name: "cogs/variable_free:primitives=word"}
train: {steps: 600, batch_size: 256, buckets: 2}
optimizer: {learning_rate: 0.1}
