description: Meta seq2seq on add-jump, with the verbs permuted in episodes of all SCAN commands
extends: meta-seq2seq/scan-train-only
data: {resources: [word_classes, commands]}
