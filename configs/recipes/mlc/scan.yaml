description: A small MLC on SCAN, which studies the shortest row for each verb and direction of its query
extends: mlc/default
model: {word_classes: [verbs, directions]}
data: {name: scan/addprim_jump, resources: [word_classes]}
decode: {max_length: 64}
