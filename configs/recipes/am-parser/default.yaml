description: The AM parser, for your own data in either notation of COGS
model: {name: am-parser}
data: {codecs: [logical_form_graph, variable_free_graph]}
train: {steps: 2000, batch_size: 128, buckets: 1, steps_per_dispatch: 50, log_every: 500, save_every: 2000}
optimizer: {learning_rate: 0.02, schedule: linear, warmup_steps: 20}
