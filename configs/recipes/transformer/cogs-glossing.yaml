description: A small Transformer that learns glossing, then COGS (Kim 2021)
model: {name: transformer, width: 128, heads: 4, feed_forward: 256, layers: 2, norm: pre}
data: {name: cogs}
train: {steps: 10000, batch_size: 64, buckets: 2}
optimizer: {learning_rate: 0.001, schedule: linear, warmup_steps: 300, beta2: 0.98, clip_norm: 1.0}
decode: {max_length: 600}
stages:
  glossing:
    # Train shows each held-out word once. The random sentences put every word in every position.
    data: {auxiliary: {task: glossing, random_sentences: 24000}}
    train: {steps: 2500, buckets: 1}
