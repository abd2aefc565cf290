description: t5/scan with four times as many steps
extends: t5/scan
train: {steps: 2400, save_every: 600}
optimizer: {learning_rate: 0.001}
