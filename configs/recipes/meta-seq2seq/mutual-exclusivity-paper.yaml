description: Meta seq2seq on mutual exclusivity, with the settings of Lake (2019)
extends: meta-seq2seq/scan-paper
# The paper trains on 19 of the 24 mappings. Nearly every episode has a query of six words and the end token.
model: {episodes: mutual_exclusivity, word_classes: [colours], held_out: 4, padded_to: 7}
data: {name: generated/mutual-exclusivity, resources: [word_classes]}
