description: A small LSTM for your own data, trained by MAML on partners that are near in edit distance
model:
  name: maml
  base: {name: rnn, layers: 1, hidden: 64, bidirectional: true, attention: dot, attend: after, readout: tanh, dropout: 0.1, loss_per: example}
  examples: 32
  inner_rate: 0.01
train: {steps: 2000, batch_size: 1, buckets: 1, steps_per_dispatch: 25}
optimizer: {learning_rate: 0.005, schedule: linear, warmup_steps: 50, clip_norm: 5.0}
