description: A Transformer that tags each word, for your own data in either notation of COGS
model: {name: tagger}
data: {codecs: [logical_form_graph, variable_free_graph]}
train: {steps: 2000, batch_size: 64, buckets: 2, steps_per_dispatch: 25, save_every: 2000}
optimizer: {learning_rate: 0.005, schedule: linear, warmup_steps: 200, beta2: 0.98, clip_norm: 1.0}
