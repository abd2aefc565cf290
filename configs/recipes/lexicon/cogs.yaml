description: Lexical translation on COGS
extends: lexicon/default
model: {layers: 2, hidden: 128, dropout: 0.3, output_dropout: 0.4, word_dropout: 0.1}
data: {name: cogs}
train: {steps: 7000, buckets: 3, steps_per_dispatch: 10}
optimizer: {learning_rate: 0.003, weight_decay: 0.1}
decode: {max_length: 600}
