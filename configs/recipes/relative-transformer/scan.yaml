description: transformer/scan with relative positions
extends: transformer/scan
model: {positions: relative}
