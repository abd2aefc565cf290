train: {steps: 200, buckets: 1, steps_per_dispatch: 50}
optimizer: {learning_rate: 0.02, schedule: linear, clip_norm: 1.0}
decode: {max_length: 12}
