description: An attention GRU on SCAN, with GECA's recombinations of train
extends: gru/scan
model: {dropout: 0.3}
data:
  name: scan/addprim_jump
  augment: [{name: geca, samples: 5000, share: 0.3}]
