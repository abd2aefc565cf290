description: transformer/cogs-paper with relative positions and one shared layer
extends: transformer/cogs-paper
model: {positions: relative, universal: true}
