description: Lexical translation on SCAN, with the lexicon's words hidden from the encoder
extends: lexicon/default
model:
  feed_token: false  # a decoder that reads its own output learns to count "around" only in left turns
  read_token: false
  word_dropout: 1.0  # an encoder that sees "jump" at all learns that the command ends there
data: {name: scan/addprim_jump}
train: {steps: 3500}
decode: {max_length: 64}
