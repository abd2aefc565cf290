description: Meta seq2seq on the length split, with short support pairs and long queries
extends: meta-seq2seq/scan-train-only
model: {episodes: length, invented: 20, support: 100, queries: 20}
data: {name: scan/length}
