extends: ../base.yaml
model: {name: transformer, width: 32, heads: 2, feed_forward: 32, layers: 1, norm: pre, dropout: 0.0}
train: {steps: 400}
optimizer: {learning_rate: 0.005}
