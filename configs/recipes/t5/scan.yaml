description: Fine-tune t5-small on SCAN, with each action as one token
extends: t5/default
model: {output_layer: targets}
data: {name: scan/addprim_jump}
train: {steps: 600, log_every: 50, save_every: 250}
optimizer: {warmup_steps: 20}
decode: {max_length: 64, batch_size: 256}
