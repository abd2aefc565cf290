description: lstm/scan with words exchanged by LexSym
extends: lstm/scan
data:
  name: scan/addprim_jump
  augment: [{name: lexsym, samples: 5000}]
