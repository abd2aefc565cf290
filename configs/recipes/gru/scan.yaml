description: A bidirectional GRU with additive attention on SCAN
extends: lstm/scan
model:
  cell: gru
  layers: 1
  embedding: 32
  hidden: 64
  bidirectional: true
  bridge: true
  attention: additive
  readout: linear
  read_token: true
