description: An induced quasi-synchronous grammar, for your own data; it abstains where nothing parses
model: {name: qcfg}
# The forests are few and small, so importing TensorFlow would take longer than training does.
data: {engine: numpy}
train: {steps: 300, batch_size: 64, buckets: 1, steps_per_dispatch: 50}
optimizer: {learning_rate: 0.2, beta2: 0.99, schedule: linear, final_fraction: 0.1}
decode: {max_length: 10000, batch_size: 1024}
