description: maml/scan with no inner step, which is ordinary training on the same examples
extends: maml/scan
model: {inner_rate: 0.0}
