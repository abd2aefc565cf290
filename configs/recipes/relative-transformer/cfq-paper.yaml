description: transformer/cfq-csordas-paper with relative positions
extends: transformer/cfq-csordas-paper
model: {positions: relative}
