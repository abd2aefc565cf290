description: Meta seq2seq infers the meaning of the one word that its support leaves out
extends: meta-seq2seq/default
model: {episodes: mutual_exclusivity, word_classes: [colours], hide: true_mapping, queries: 20}
data: {name: generated/mutual-exclusivity, resources: [word_classes]}
train: {steps: 3000}
decode: {max_length: 16}
