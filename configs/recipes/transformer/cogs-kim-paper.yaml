description: The Transformer of Kim & Linzen (2020) on COGS, stopped on dev loss
tier: paper
model:
  name: transformer
  width: 512
  heads: 4
  feed_forward: 512
  layers: 2
  norm: pre
  scaling: upscale_tokens
  tie_output: false
  attention_bias: true
  label_smoothing: 0.1
  loss_per: example
data: {name: cogs}
train: {steps: 30000, batch_size: 512, microbatches: 4, steps_per_dispatch: 2, eval_every: 500, select: dev_loss, patience: 5}
optimizer: {learning_rate: 0.0014, schedule: inverse_sqrt, warmup_steps: 4000, beta2: 0.998, epsilon: 1.0e-9}
decode: {max_length: 600, beam_size: 5}
