description: A bidirectional GRU with attention and copying, for your own data
extends: lstm/default
model: {cell: gru}
