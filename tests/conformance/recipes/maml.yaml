extends: ../base.yaml
model:
  name: maml
  base: {name: rnn, layers: 1, hidden: 24}
  examples: 8
train: {steps: 300, batch_size: 1}
