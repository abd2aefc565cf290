description: Lexical translation on MiniSCAN (Colors)
extends: lexicon/default
model: {feed_token: false, read_token: false}
data: {name: miniscan, engine: numpy}
train: {steps: 560, batch_size: 5, buckets: 1}
decode: {max_length: 16}
