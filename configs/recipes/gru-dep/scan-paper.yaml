description: gru/scan-paper with a decoder that never sees its own output
extends: gru/scan-paper
model: {feed_token: false, read_token: false}
