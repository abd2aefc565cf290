description: An LSTM with additive attention on SCAN
extends: lstm/scan
model: {layers: 1, attention: additive}
