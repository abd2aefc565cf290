description: An LSTM without attention on SCAN
model: {name: rnn, cell: lstm, layers: 2, hidden: 100, dropout: 0.1}
data: {name: scan/simple}
train: {steps: 3000, batch_size: 32, buckets: 2, steps_per_dispatch: 25, save_every: 2000}
optimizer: {learning_rate: 0.005, schedule: linear, warmup_steps: 50, clip_norm: 1.0}
decode: {max_length: 64}
