extends: ../base.yaml
model: {name: evolved-transformer, width: 16, heads: 1, encoder_cells: 1, decoder_cells: 1, dropout: 0.0}
train: {steps: 300}
optimizer: {learning_rate: 0.01}
