description: Fine-tune t5-small on your own data
init_from: hf:google-t5/t5-small
model: {name: t5, whole_words: 100}
train: {steps: 120, batch_size: 16, buckets: 1, steps_per_dispatch: 1, log_every: 10, save_every: 120, keep_last: 1}
# The pretrained embedding is frozen, which saves its gradient. The rows of added tokens still train.
optimizer: {name: adafactor, learning_rate: 0.003, schedule: linear, warmup_steps: 10, freeze: [embedding/table]}
decode: {batch_size: 64}
