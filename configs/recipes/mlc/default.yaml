description: MLC for your own data; name its word classes, or let one-word rows be one
extra_knowledge: [word_classes]
model:
  name: mlc
  width: 64
  heads: 4
  feed_forward: 128
  layers: 2
  norm: pre
  dropout: 0.0
  study: 4
  retrieve: 1
  study_queries: 0.1
train: {steps: 4000, batch_size: 32, buckets: 2}
optimizer: {learning_rate: 0.003, schedule: linear, warmup_steps: 200, beta2: 0.98, clip_norm: 1.0}
