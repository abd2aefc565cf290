description: t5-small on CFQ, as in Furrer et al. (2020)
extends: t5/scan-paper
model: {prefix: ""}
data: {name: cfq/mcd1}
