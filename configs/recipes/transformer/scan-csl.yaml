description: A small Transformer on SCAN, trained with samples of an induced grammar (CSL)
extends: transformer/scan
data:
  name: scan/mcd1
  augment: [{name: csl, max_depth: 5, max_length: 48}]
train: {steps: 14000}
