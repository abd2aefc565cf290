extends: ../base.yaml
model: {name: mlc, width: 32, heads: 2, feed_forward: 32, layers: 1, norm: pre, dropout: 0.0, study: 2, retrieve: 1, keep_meanings: true}
train: {steps: 800, batch_size: 16}
optimizer: {learning_rate: 0.01}
