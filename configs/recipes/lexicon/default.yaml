description: An LSTM that translates through a lexicon learned from your own data
model: {name: lexicon, layers: 1, hidden: 96, read_token: true, dropout: 0.1, output_dropout: 0.5, word_dropout: 0.5}
train: {steps: 2000, batch_size: 32, buckets: 2, steps_per_dispatch: 25, save_every: 3000}
optimizer: {learning_rate: 0.005, schedule: linear, warmup_steps: 50, weight_decay: 0.5, clip_norm: 1.0}
