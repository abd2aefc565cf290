description: CGPS on SCAN; the demo
extends: cgps/default
model: {hidden: 32, primitive: 8, function: 8, penalty: 0.04}
data: {name: scan/addprim_jump}
train: {steps: 8000}
optimizer: {decay_steps: 90}
decode: {max_length: 64}
