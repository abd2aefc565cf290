description: A small Dangle on COGS in the variable-free form
extends: dangle/default
model: {feed_forward: 256, embedding_norm: 2, dropout: 0.0, shared_vocabulary: true, tie_source: true}
data: {name: "cogs/variable_free:primitives=word"}
train: {steps: 10000}
optimizer: {beta2: 0.999, freeze: [target_embedding/*]}
decode: {max_length: 200, batch_size: 64}
