description: lstm/cogs with four times as many steps, and dropout on the readout
extends: lstm/cogs
model: {readout_dropout: 0.1}
train: {steps: 20000, eval_every: 10000}
