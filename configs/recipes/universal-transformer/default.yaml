description: transformer/default with one layer applied repeatedly
extends: transformer/default
model: {universal: true}
