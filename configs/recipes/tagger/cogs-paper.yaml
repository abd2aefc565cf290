description: The tagging model of Ontañón et al. (2022) on COGS
tier: paper
model: {name: tagger, width: 64, feed_forward: 256, heads: 4, layers: 2, shared_layers: true, dropout: 0.1}
data: {name: cogs, codecs: [logical_form_graph, variable_free_graph]}
# 16 epochs. The peak rate is Noam's: (width * warm-up steps) ** -0.5.
train: {steps: 6039, batch_size: 64, buckets: 2, steps_per_dispatch: 25, save_every: 2000}
optimizer: {learning_rate: 0.001976, schedule: inverse_sqrt, warmup_steps: 4000, beta2: 0.98, epsilon: 1.0e-9}
