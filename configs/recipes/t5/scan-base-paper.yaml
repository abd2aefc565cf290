description: t5-base on SCAN, as in Furrer et al. (2020)
extends: t5/scan-paper
init_from: hf:google-t5/t5-base
train: {microbatches: 64}
