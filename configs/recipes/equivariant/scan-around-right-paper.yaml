description: The direction-equivariant model of Gordon et al. (2020)
extends: equivariant/scan-paper
model: {word_classes: [directions]}
data: {name: scan/template_around_right}
