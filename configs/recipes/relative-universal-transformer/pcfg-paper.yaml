description: universal-transformer/pcfg-paper with relative positions
extends: universal-transformer/pcfg-paper
model: {positions: relative}
