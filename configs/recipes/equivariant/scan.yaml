description: An LSTM equivariant to SCAN's verbs and directions
extends: equivariant/default
model: {word_classes: [verbs, directions], channels: 8}
data: {name: scan/addprim_jump, resources: [word_classes]}
decode: {max_length: 64}
