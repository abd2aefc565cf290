description: An LSTM on your own data, with names exchanged and pairs concatenated
extends: lstm/default
data:
  augment: [recombination]
