description: An LSTM with dot attention on COGS
extends: lstm/default
model: {hidden: 192, bidirectional: false, copy_source: false}
data: {name: cogs}
train: {steps: 8000, buckets: 3, eval_every: 2000}
decode: {max_length: 600}
