description: The LSTM of Akyürek & Andreas (2023) on COGS with LexSym; the share of exchanged rows is ours
extends: lexicon/cogs-paper
model: {name: rnn, attention: bilinear, attend: after, readout: linear}
data:
  augment: [{name: lexsym, samples: 500000, share: 0.5}]
