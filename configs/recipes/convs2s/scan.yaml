description: A small convolutional seq2seq model on SCAN
extends: convs2s/default
model: {max_positions: 64}
data: {name: scan/addprim_jump}
decode: {max_length: 64}
