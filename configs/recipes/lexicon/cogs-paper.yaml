description: The LSTM with the Simple lexicon of Akyürek & Andreas (2021) on COGS
tier: paper
# They drop 0.4 of the readout, and the next step drops 0.4 of what is left. Here the two have separate masks.
model:
  name: lexicon
  layers: 2
  hidden: 512
  read_token: true
  read_feature: true
  source_start: true
  dropout: 0.4
  output_dropout: 0.4
  feed_dropout: 0.64
  loss_per: example
data: {name: cogs}
train: {steps: 8000, batch_size: 512, microbatches: 4, steps_per_dispatch: 2, eval_every: 500}
optimizer: {learning_rate: 0.000699, schedule: inverse_sqrt, warmup_steps: 4000, beta2: 0.998, clip_norm: 5.0}
decode: {max_length: 600}
