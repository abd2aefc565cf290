description: transformer/cogs-paper with one layer applied repeatedly
extends: transformer/cogs-paper
model: {universal: true}
