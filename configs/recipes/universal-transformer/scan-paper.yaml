description: transformer/scan-paper with one layer applied repeatedly
extends: transformer/scan-paper
model: {universal: true}
