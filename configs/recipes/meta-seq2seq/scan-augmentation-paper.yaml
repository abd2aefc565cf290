description: Meta seq2seq on add-jump by augmentation, with the settings of Lake (2019)
extends: meta-seq2seq/scan-paper
model: {invented: 20, hide: [jump]}
