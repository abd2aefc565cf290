description: Meta seq2seq for your own data; name its word classes, or let one-word rows be one
extra_knowledge: [word_classes]
model: {name: meta-seq2seq, hidden: 64, layers: 1, dropout: 0.0, sharpness: 8, episodes: shortest, queries: 20}
train: {steps: 6000, batch_size: 1, buckets: 1, steps_per_dispatch: 25, save_every: 2500}
optimizer: {learning_rate: 0.008, schedule: linear, warmup_steps: 50, clip_norm: 1.0}
