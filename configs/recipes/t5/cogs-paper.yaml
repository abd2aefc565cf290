description: t5-base on COGS, with the settings in the code of Kim et al. (2022); lexically uncontrolled
tier: paper
init_from: hf:google-t5/t5-base
model: {name: t5, prefix: "translate English to English: "}
data: {name: cogs}
# 40 epochs. The schedule and the clipping are the defaults of the `transformers` trainer.
train: {steps: 30200, batch_size: 32}
optimizer: {learning_rate: 0.000015, schedule: linear, clip_norm: 1.0}
decode: {max_length: 1024, batch_size: 64}
