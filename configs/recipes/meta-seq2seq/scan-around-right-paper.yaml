description: Meta seq2seq on around-right, with the settings of Lake (2019)
extends: meta-seq2seq/scan-paper
model: {word_classes: [directions], invented: 2, hide: [right]}
data: {name: scan/template_around_right}
