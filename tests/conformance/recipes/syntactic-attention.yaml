extends: ../base.yaml
model: {name: syntactic-attention, meaning: 8, syntax: 8, hidden: 8, fixed_markers: true, dropout: 0.0}
