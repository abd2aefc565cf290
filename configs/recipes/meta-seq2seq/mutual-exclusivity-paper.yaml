description: Meta seq2seq on mutual exclusivity, with the settings of Lake (2019)
extends: meta-seq2seq/scan-paper
model: {episodes: mutual_exclusivity, word_classes: [colours]}
data: {name: generated/mutual-exclusivity, resources: [word_classes]}
