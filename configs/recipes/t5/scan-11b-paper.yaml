description: t5-11b on SCAN, as in Furrer et al. (2020)
extends: t5/scan-paper
init_from: hf:google-t5/t5-11b
train: {microbatches: 512}
model: {remat: true}
devices: {fsdp: true}
