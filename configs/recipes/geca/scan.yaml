description: An LSTM on SCAN, with GECA's recombinations of train
extends: lstm/scan
data:
  name: scan/addprim_jump
  augment: [{name: geca, samples: 5000, share: 0.3}]
