description: A small Neural Shuffle-Exchange network on SCAN
extends: nsen/default
model: {cells: 64}
data: {name: scan/simple}
