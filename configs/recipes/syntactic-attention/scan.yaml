description: Syntactic Attention on SCAN
extends: syntactic-attention/default
data: {name: scan/addprim_jump}
decode: {max_length: 64}
