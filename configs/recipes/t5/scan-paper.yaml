description: t5-small on SCAN, as in Furrer et al. (2020)
tier: paper
init_from: hf:google-t5/t5-small
model: {name: t5, prefix: "executescancommand: "}
data: {name: scan/addprim_jump}
# The paper states no batch, optimizer or rate. These follow T5's defaults; its batch is about 2^20 tokens.
train: {steps: 262144, batch_size: 8192, microbatches: 32, steps_per_dispatch: 1}
optimizer: {name: adafactor, learning_rate: 0.001}
decode: {max_length: 512, beam_size: 4, length_penalty: 0.6, length_offset: 5}
