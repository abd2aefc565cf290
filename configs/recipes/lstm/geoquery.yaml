description: A small LSTM with copying on GeoQuery; the fallback of qcfg/geoquery-hybrid
extends: lstm/default
model: {hidden: 64}
data: {name: "geoquery/standard:lowercase=true", engine: numpy}
train: {steps: 800, batch_size: 24, buckets: 1, eval_every: 0}
optimizer: {learning_rate: 0.01}
decode: {max_length: 128}
