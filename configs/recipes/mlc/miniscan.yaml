description: A small MLC trained on random grammars, and tested on MiniSCAN
extends: mlc/miniscan-paper
tier: desk
model: {width: 64, heads: 4, feed_forward: 128, norm: pre, dropout: 0.0, grammars: {count: 40000, noise: 0.0}}
train: {steps: 15000, batch_size: 32, microbatches: 1, buckets: 2, steps_per_dispatch: 10}
optimizer: {learning_rate: 0.002, warmup_steps: 300, clip_norm: 1.0}
