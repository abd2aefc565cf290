description: Meta seq2seq on around-right, with two invented directions
extends: meta-seq2seq/scan
model: {word_classes: [directions], invented: 2, hide: [right]}
data: {name: scan/template_around_right}
train: {steps: 15000}
