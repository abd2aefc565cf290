description: transformer/pcfg with ten times as many steps
extends: transformer/pcfg
train: {steps: 40000, save_every: 10000}
