description: The LSTM with the Simple lexicon of Akyürek & Andreas (2021) on SCAN
extends: lexicon/cogs-paper
model: {output_dropout: 0.7}
data: {name: scan/addprim_jump, dev_fraction: 0.01}
decode: {max_length: 64}
