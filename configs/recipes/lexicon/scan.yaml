description: Lexical translation on SCAN
extends: lexicon/default
# A decoder that reads its own output learns to count "around" only in left turns.
model: {feed_token: false, read_token: false}
data: {name: scan/addprim_jump}
train: {steps: 3500}
decode: {max_length: 64}
