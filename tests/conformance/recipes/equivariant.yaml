extends: ../base.yaml
model: {name: equivariant, channels: 6, teacher_forcing: 0.5}
