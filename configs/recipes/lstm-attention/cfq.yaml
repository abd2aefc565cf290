description: A small LSTM with dot attention on CFQ
extends: lstm/default
model: {copy_source: false}
data: {name: cfq/mcd1}
train: {steps: 12000, batch_size: 64, buckets: 3, eval_every: 4000, save_every: 4000}
decode: {max_length: 200}
