extends: ../base.yaml
model: {name: tagger, width: 32, heads: 2, feed_forward: 32, layers: 1, dropout: 0.0}
data: {name: "generated/cogs-like:size=2000", codecs: [logical_form_graph]}
optimizer: {learning_rate: 0.01}
