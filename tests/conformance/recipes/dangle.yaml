extends: ../base.yaml
model: {name: dangle, width: 32, heads: 2, feed_forward: 32, layers: 2, dropout: 0.0, sampled_positions: 3}
train: {steps: 400}
optimizer: {learning_rate: 0.01, warmup_steps: 30}
