description: transformer/cfq with one layer applied repeatedly
extends: transformer/cfq
model: {universal: true}
