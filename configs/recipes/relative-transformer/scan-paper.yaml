description: transformer/scan-paper with relative positions
extends: transformer/scan-paper
model: {positions: relative}
