description: transformer/pcfg-paper with relative positions
extends: transformer/pcfg-paper
model: {positions: relative}
