description: Syntactic Attention on SCAN
extends: syntactic-attention/default
data: {name: scan/addprim_jump}
train: {steps: 2500}
decode: {max_length: 64}
