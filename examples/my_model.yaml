model: {name: "my_model.py:MyModel", width: 32}
train: {steps: 400, buckets: 1}
optimizer: {learning_rate: 0.01}
decode: {max_length: 64}
