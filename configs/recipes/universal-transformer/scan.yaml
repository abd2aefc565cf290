description: transformer/scan with one layer applied repeatedly
extends: transformer/scan
model: {universal: true}
