description: A small Transformer on SCAN, trained with samples of an induced grammar (CSL)
extends: transformer/scan
data:
  name: scan/mcd1
  augment: [csl]
