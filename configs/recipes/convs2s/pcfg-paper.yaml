description: The ConvS2S of Hupkes et al. (2020) on PCFG SET
tier: paper
model:
  name: convs2s
  embedding: 512
  encoder: [{count: 9, channels: 512, kernel: 3}, {count: 4, channels: 1024, kernel: 3}, {count: 2, channels: 2048, kernel: 1}]
  dropout: 0.1
data: {name: pcfg}
# 25 epochs.
train: {steps: 32300, batch_size: 64, microbatches: 8, steps_per_dispatch: 1, eval_every: 1292, select: dev_loss}
optimizer: {name: sgd, learning_rate: 0.25, momentum: 0.99, nesterov: true, clip_norm: 0.1}
decode: {max_length: 1000, beam_size: 5, length_penalty: 1.0}
