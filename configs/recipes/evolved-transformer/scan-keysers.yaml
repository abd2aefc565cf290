description: evolved-transformer/scan, regularized as transformer/scan-keysers is
extends: evolved-transformer/scan
model: {dropout: 0.1, label_smoothing: 0.1}
optimizer: {learning_rate: 0.005, weight_decay: 0.2}
