description: Meta seq2seq on add-jump, with episodes drawn from the split's own train
extends: meta-seq2seq/default
model: {word_classes: [verbs], hide: true_mapping}
data: {name: scan/addprim_jump, resources: [word_classes]}
decode: {max_length: 64}
