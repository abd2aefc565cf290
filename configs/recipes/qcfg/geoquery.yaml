description: Grammar induction on GeoQuery, alone; it abstains often
extends: qcfg/default
model: {fillers: arguments, repeats: false, source_weight: 2.0, target_weight: 0.5, known_ngrams: 3}
# In small letters, a name is the same token in the question and in the program.
data: {name: "geoquery/standard:lowercase=true"}
train: {steps: 200, buckets: 2}
