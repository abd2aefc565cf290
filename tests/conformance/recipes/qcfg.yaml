extends: qcfg/default
train: {steps: 150}
