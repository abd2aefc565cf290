description: transformer/scan-paper with relative positions and one shared layer
extends: transformer/scan-paper
model: {positions: relative, universal: true}
