description: Lexical translation on SCAN
extends: lexicon/default
data: {name: scan/addprim_jump}
decode: {max_length: 64}
