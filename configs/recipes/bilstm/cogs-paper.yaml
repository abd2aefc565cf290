description: lstm/cogs-paper with a bidirectional encoder
extends: lstm/cogs-paper
model: {bidirectional: true}
