description: The library's Evolved Transformer at the size of Keysers et al.'s Transformer; Furrer et al. give no settings
tier: paper
model: {name: evolved-transformer, width: 128, heads: 16, encoder_cells: 3, decoder_cells: 4, label_smoothing: 0.1}
data: {name: scan/mcd1}
train: {steps: 35000, batch_size: 256, microbatches: 4, eval_every: 5000}
optimizer: {learning_rate: 0.001265, schedule: cosine, warmup_steps: 4000, beta2: 0.997, epsilon: 1.0e-9}
decode: {max_length: 64, beam_size: 4, length_penalty: 0.6, length_offset: 5}
