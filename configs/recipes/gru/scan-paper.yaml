description: The attention GRU of Bastings et al. (2018) on SCAN
tier: paper
# Their loss leaves out the positions after the model's first predicted end token. This one keeps them.
model:
  name: rnn
  cell: gru
  layers: 1
  embedding: 64
  hidden: 256
  bidirectional: true
  bridge: true
  attention: additive
  readout: linear
  read_token: true
  dropout: 0.2
  readout_dropout: 0.2
  loss_per: example
data: {name: scan/addprim_jump, dev_fraction: 0.1}
# 50 epochs of add-jump, with the rate falling once an epoch.
train: {steps: 20650, batch_size: 32, eval_every: 413, select: dev_accuracy}
optimizer: {name: sgd, learning_rate: 0.2, schedule: exponential, decay_rate: 0.96, decay_steps: 413, clip_norm: 5.0}
decode: {max_length: 64}
