description: transformer/cogs-glossing with the same larger vocabulary, but no training on glosses
extends: transformer/cogs-glossing
stages: {glossing: {train: {steps: 0}}}
