description: Syntactic Attention with the settings of Russin et al. (2019)
tier: paper
# The authors' code names a clipping norm but never applies it. Its steps are 18 epochs of add-jump.
model: {name: syntactic-attention, meaning: 120, syntax: 100, hidden: 100, dropout: 0.5}
data: {name: scan/addprim_jump, dev_fraction: 0.2}
train:
  steps: 211248
  batch_size: 1
  steps_per_dispatch: 100
  log_every: 1000
  save_every: 10000
  eval_every: 58680
  select: dev_accuracy
optimizer: {learning_rate: 0.001}
decode: {max_length: 64}
