description: An LSTM on your own data, with GECA's recombinations of it
extends: lstm/default
data:
  augment: [{name: geca, span_size: 4, span_limit: 50, share: 0.3}]
