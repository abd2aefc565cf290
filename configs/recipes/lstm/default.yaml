description: A bidirectional LSTM with attention and copying, for your own data
model:
  name: rnn
  cell: lstm
  layers: 1
  hidden: 128
  bidirectional: true
  attention: dot
  attend: after
  readout: tanh
  copy_source: true
  dropout: 0.1
train: {steps: 3000, batch_size: 32, buckets: 2, eval_every: 1000}
optimizer: {learning_rate: 0.004, schedule: linear, warmup_steps: 50, clip_norm: 1.0}
