description: lstm/cogs with a bidirectional encoder
extends: lstm/cogs
model: {bidirectional: true}
