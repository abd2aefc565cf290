description: The network and tokenizer of t5/scan, without pretraining
extends: t5/scan
init_from: null
model: {like: "hf:google-t5/t5-small"}
# Adafactor scales its steps by the size of the weights, which start far smaller than pretrained ones.
optimizer: {learning_rate: 0.01, freeze: []}
