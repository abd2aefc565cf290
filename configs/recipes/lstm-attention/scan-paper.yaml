description: Lake & Baroni's (2018) overall best LSTM, with their additive attention
extends: lstm/scan-paper
model: {attention: additive}
