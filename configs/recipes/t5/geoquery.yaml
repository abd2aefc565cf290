description: Fine-tune t5-small on GeoQuery
extends: t5/default
# In small letters, a name is the same pieces in the question and in the program.
data: {name: "geoquery/standard:lowercase=true"}
train: {steps: 400, log_every: 50, save_every: 250}
optimizer: {warmup_steps: 20}
decode: {max_length: 128}
