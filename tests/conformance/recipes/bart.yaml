extends: ../base.yaml
model: {name: bart, width: 32, heads: 2, feed_forward: 32, layers: 1, dropout: 0.0}
train: {steps: 900}
optimizer: {learning_rate: 0.003, warmup_steps: 40}
