description: A small Transformer that learns glossing, then COGS (Kim 2021)
extends: transformer/cogs
model: {shared_vocabulary: false, tie_source: false}
train: {steps: 5000, eval_every: 0, eval_rows: 500}
stages:
  glossing:
    # Train shows each held-out word once. The random sentences put every word in every position.
    data: {auxiliary: {task: glossing, random_sentences: 24000}}
    train: {steps: 2000, batch_size: 64, buckets: 1}
