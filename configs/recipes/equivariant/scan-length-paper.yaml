description: The model of Gordon et al. (2020) for the length split, with both groups
extends: equivariant/scan-paper
model: {word_classes: [verbs, directions]}
data: {name: scan/length}
