description: The LSTM with the Simple lexicon of Akyürek & Andreas (2021) on COGS
tier: paper
# Their dropout on the readout also reaches the next step's input. Here that has a mask of its own.
model:
  name: lexicon
  layers: 2
  hidden: 512
  read_token: true
  read_feature: true
  source_start: true
  dropout: 0.4
  readout_dropout: 0.4
  output_dropout: 0.4
  loss_per: example
data: {name: cogs}
train: {steps: 8000, batch_size: 512, microbatches: 4, steps_per_dispatch: 2, eval_every: 500}
optimizer: {learning_rate: 0.000699, schedule: inverse_sqrt, warmup_steps: 4000, beta2: 0.998, clip_norm: 5.0}
decode: {max_length: 600}
