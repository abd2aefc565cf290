extends: ../base.yaml
model: {name: cgps, hidden: 24, noise: 0.1}
