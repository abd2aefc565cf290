description: Lexical translation on COGS
extends: lexicon/default
model: {layers: 2, hidden: 160, output_dropout: 0.4}
data: {name: cogs}
train: {steps: 10000, buckets: 3, steps_per_dispatch: 10}
optimizer: {learning_rate: 0.003}
decode: {max_length: 600}
