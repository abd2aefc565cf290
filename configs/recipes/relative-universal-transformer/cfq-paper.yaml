description: universal-transformer/cfq-csordas-paper with relative positions
extends: universal-transformer/cfq-csordas-paper
model: {positions: relative}
