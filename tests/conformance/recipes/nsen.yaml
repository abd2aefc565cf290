extends: ../base.yaml
model: {name: nsen, channels: 16, blocks: 2}
train: {steps: 300}
