description: A plain Transformer with the width and the frozen random word vectors of dangle/cogs
extends: transformer/cogs-variable-free
model: {width: 64, feed_forward: 256, dropout: 0.0}
optimizer: {weight_decay: 0.0, freeze: [target_embedding/*]}
