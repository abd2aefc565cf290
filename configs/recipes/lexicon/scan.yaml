description: Lexical translation on SCAN
extends: lexicon/default
# A decoder that reads its own output learns to count "around" only in left turns.
model: {feed_token: false, read_token: false, word_dropout: 0.8}
data: {name: scan/addprim_jump}
train: {steps: 3500}
# With a large epsilon, the faint gradients of the row "jump" cannot outweigh the decay of its word's vector.
optimizer: {epsilon: 0.0001}
decode: {max_length: 64}
