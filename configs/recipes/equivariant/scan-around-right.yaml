description: An LSTM equivariant to SCAN's directions only, which leaves room for more channels
extends: equivariant/scan
model: {word_classes: [directions], channels: 20}
data: {name: scan/template_around_right}
train: {steps: 6000}
