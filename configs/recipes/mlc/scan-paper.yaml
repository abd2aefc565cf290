description: MLC on SCAN's add-jump, with the settings of Lake & Baroni (2023)
tier: paper
model: {name: mlc, word_classes: [verbs, directions], pool_classes: true, always_study: [jump]}
data: {name: scan/addprim_jump, resources: [word_classes]}
# A row is one query, and their 200 episodes have two each.
train: {steps: 14670, batch_size: 400, microbatches: 25, steps_per_dispatch: 1}
optimizer: {learning_rate: 0.001, schedule: linear, warmup_steps: 73, final_fraction: 0.05, beta2: 0.95, weight_decay: 0.01}
decode: {max_length: 50}
