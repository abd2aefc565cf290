extends: ../base.yaml
model: {name: bart, width: 64, heads: 2, feed_forward: 64, layers: 1, dropout: 0.0}
train: {steps: 600}
optimizer: {learning_rate: 0.003, warmup_steps: 40}
