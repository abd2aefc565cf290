description: t5-small without pretraining on SCAN, as in Furrer et al. (2020)
extends: t5/scan-paper
init_from: null
model: {like: "hf:google-t5/t5-small"}
