description: Meta seq2seq on add-jump, with 20 invented verbs
extends: meta-seq2seq/scan
model: {invented: 20, hide: [jump]}
