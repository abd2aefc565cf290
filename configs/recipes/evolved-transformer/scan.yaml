description: A small Evolved Transformer on SCAN
extends: evolved-transformer/default
model: {dropout: 0.0}
data: {name: scan/simple}
decode: {max_length: 64}
