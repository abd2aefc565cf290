description: An LSTM on your own data, with words exchanged by LexSym
extends: lstm/default
data:
  augment: [lexsym]
