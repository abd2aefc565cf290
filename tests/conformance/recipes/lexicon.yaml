extends: ../base.yaml
model: {name: lexicon, layers: 1, hidden: 24, read_token: true, read_feature: true}
