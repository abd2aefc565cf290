description: CGPS for your own data, where each output word translates one input word
model: {name: cgps, hidden: 64, primitive: 32, function: 16}
train: {steps: 10000, batch_size: 64, sampling: replacement, buckets: 2, steps_per_dispatch: 50, save_every: 2500}
optimizer: {learning_rate: 0.01, schedule: exponential, decay_rate: 0.96, decay_steps: 100, clip_norm: 1.0}
