description: transformer/pcfg-paper with one layer applied repeatedly
extends: transformer/pcfg-paper
model: {universal: true}
