description: A small Edge Transformer that tags each word, for your own data in either notation of COGS
extends: tagger/default
model: {name: edge-transformer, width: 32, heads: 2, feed_forward: 64, layers: 2, dropout: 0.1}
train: {steps: 5000, batch_size: 32, buckets: 3}
