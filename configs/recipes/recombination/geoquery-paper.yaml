description: The parser of Jia & Liang (2016) with entities and concatenation, on GeoQuery in FunQL
tier: paper
extra_knowledge: [entity types]
# Theirs writes Prolog, copies through one softmax, and halves its rate after 15, 20 and 25 of 30 epochs.
model:
  name: rnn
  layers: 1
  embedding: 100
  hidden: 200
  bidirectional: true
  bridge: true
  attention: bilinear
  attend: after
  copy_source: true
  loss_per: example
data:
  name: "geoquery/standard:lowercase=true"
  augment: [{name: recombination, samples: 18000, types: [stateid, cityid, riverid, placeid]}]
train: {steps: 36000, batch_size: 1, steps_per_dispatch: 100, log_every: 1000, save_every: 6000}
optimizer: {name: sgd, learning_rate: 0.1, schedule: cosine, final_fraction: 0.125, clip_norm: 3.0}
decode: {max_length: 128, beam_size: 5}
