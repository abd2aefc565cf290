description: An LSTM on SCAN's MCD1, trained by MAML on partners that are near in edit distance
extends: maml/default
data: {name: scan/mcd1}
decode: {max_length: 64}
