description: Lake & Baroni's (2018) overall best LSTM on SCAN
tier: paper
model: {name: rnn, cell: lstm, layers: 2, hidden: 200, dropout: 0.5, teacher_forcing: 0.5}
data: {name: scan/addprim_jump}
train:
  {steps: 100000, batch_size: 1, sampling: replacement, buckets: 5, steps_per_dispatch: 100, log_every: 1000, save_every: 10000}
optimizer: {learning_rate: 0.001, clip_norm: 5.0}
decode: {max_length: 64}
