description: The LSTM with attention of Keysers et al. (2020) on CFQ
tier: paper
# Theirs reads the source backwards, and its batch is 2,048 tokens.
model: {name: rnn, layers: 2, hidden: 512, attention: additive, attend: after, readout: linear, dropout: 0.4, label_smoothing: 0.1}
data: {name: cfq/mcd1}
train: {steps: 35000, batch_size: 48, eval_every: 5000}
optimizer: {learning_rate: 0.00006, warmup_steps: 100, beta1: 0.85, beta2: 0.997, epsilon: 1.0e-6, clip_norm: 2.0}
decode: {max_length: 200, beam_size: 4, length_penalty: 0.6, length_offset: 5}
