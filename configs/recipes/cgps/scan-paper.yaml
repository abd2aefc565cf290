description: CGPS with the authors' settings for add-jump, simple and the template splits
tier: paper
model: {name: cgps, hidden: 64, primitive: 16, function: 8, penalty: 0.1}
data: {name: scan/addprim_jump}
train: {steps: 5000, batch_size: 4096, sampling: replacement}
optimizer: {learning_rate: 0.01, schedule: exponential, decay_rate: 0.96, decay_steps: 100, clip_norm: 1.0}
decode: {max_length: 64}
