extends: ../base.yaml
model:
  name: convs2s
  embedding: 16
  encoder: [{count: 1, channels: 16, kernel: 3}, {count: 1, channels: 24, kernel: 2}]
  max_positions: 100
  dropout: 0.0
train: {steps: 600}
optimizer: {learning_rate: 0.01}
