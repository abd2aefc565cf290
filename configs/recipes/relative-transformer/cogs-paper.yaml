description: transformer/cogs-paper with relative positions
extends: transformer/cogs-paper
model: {positions: relative}
