description: The LSTM with the Simple lexicon of Akyürek & Andreas (2021) on Colors
extends: lexicon/scan-paper
data: {name: miniscan, dev_fraction: 0}
train: {steps: 560, batch_size: 5, microbatches: 1, buckets: 1, steps_per_dispatch: 20, eval_every: 0}
optimizer: {learning_rate: 0.004685, warmup_steps: 89, clip_norm: 0.5}
decode: {max_length: 16}
