description: The Edge Transformer of Bergen et al. (2021) on COGS as tagging
tier: paper
model: {name: edge-transformer, width: 64, heads: 4, feed_forward: 256, layers: 3}
data: {name: cogs, codecs: [logical_form_graph, variable_free_graph]}
# 200 epochs.
train: {steps: 48310, batch_size: 100}
optimizer: {learning_rate: 0.0005, schedule: linear, warmup_steps: 1000, clip_norm: 1.0}
