description: Meta seq2seq on the length split, with the settings of Lake (2019)
extends: meta-seq2seq/scan-paper
model: {episodes: length, invented: 20, support: 100}
data: {name: scan/length, resources: [word_classes]}
