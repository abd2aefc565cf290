description: CGPS on SCAN; the demo
extends: cgps/default
model: {hidden: 32, primitive: 8, function: 8}
data: {name: scan/addprim_jump}
train: {steps: 7000}
optimizer: {decay_steps: 80}
decode: {max_length: 64}
