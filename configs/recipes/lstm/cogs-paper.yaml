description: The LSTM of Kim & Linzen (2020) on COGS
tier: paper
# They take the vocabulary from all splits. Here it comes from train and the notation.
model:
  name: rnn
  layers: 2
  hidden: 512
  attention: dot
  attend: after
  readout: tanh
  dropout: 0.1
  readout_dropout: 0.1
  loss_per: example
data: {name: cogs}
train: {steps: 30000, batch_size: 512, microbatches: 4, eval_every: 500, select: dev_loss, patience: 5}
optimizer: {learning_rate: 0.0014, schedule: inverse_sqrt, warmup_steps: 4000, beta2: 0.998, epsilon: 1.0e-9, clip_norm: 5.0}
decode: {max_length: 600, beam_size: 5}
