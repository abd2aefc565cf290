description: GECA on SCAN, with the settings of Andreas (2020)
tier: paper
# Their encoder has 512 units in each direction. Their rate is halved whenever dev accuracy stalls, and ours on a schedule.
model:
  name: rnn
  layers: 1
  embedding: 64
  hidden: 512
  bidirectional: true
  bridge: true
  attention: bilinear
  attend: after
  readout: linear
  copy_source: true
  dropout: 0.5
  output_dropout: 0.5
data:
  name: scan/addprim_jump
  dev_fraction: 0.044
  # Their logs show about 400 new pairs, under a limit on the index that their later code has lost.
  augment: [{name: geca, samples: 400, max_length: 40, share: 0.3, distinct: true}]
train: {steps: 4800, batch_size: 64, sampling: replacement}
optimizer: {learning_rate: 0.001, schedule: exponential, decay_rate: 0.5, decay_steps: 1200, clip_norm: 1.0}
decode: {max_length: 64}
