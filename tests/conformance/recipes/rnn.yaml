extends: ../base.yaml
model: {name: rnn, layers: 1, hidden: 24, bidirectional: true, attention: dot, attend: after, readout: tanh}
