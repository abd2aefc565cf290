description: The Transformer of Keysers et al. (2020) on CFQ
tier: paper
# Their batch is 4,096 tokens, of the order of 100 examples.
model:
  name: transformer
  width: 128
  heads: 16
  feed_forward: 2048
  layers: 2
  norm: pre
  scaling: upscale_tokens
  shared_vocabulary: true
  tie_source: true
  label_smoothing: 0.1
data: {name: cfq/mcd1}
train: {steps: 35000, batch_size: 96, eval_every: 5000}
optimizer: {learning_rate: 0.001265, schedule: inverse_sqrt, warmup_steps: 4000, beta2: 0.997, epsilon: 1.0e-9}
decode: {max_length: 200, beam_size: 4, length_penalty: 0.6, length_offset: 5}
