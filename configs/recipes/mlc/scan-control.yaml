description: The network and the shuffling of mlc/scan as plain augmentation, with no study pairs
extends: mlc/scan
model: {study: 0, keep_meanings: true}
