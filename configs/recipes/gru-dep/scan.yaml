description: gru/scan with a decoder that never sees its own output
extends: gru/scan
model: {feed_token: false, read_token: false}
