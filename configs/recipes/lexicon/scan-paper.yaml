description: The LSTM with the Simple lexicon of Akyürek & Andreas (2021) on SCAN
extends: lexicon/cogs-paper
# They drop a further half of the readout.
model: {output_dropout: 0.7, feed_dropout: 0.82}
data: {name: scan/addprim_jump, dev_fraction: 0.01}
decode: {max_length: 64}
