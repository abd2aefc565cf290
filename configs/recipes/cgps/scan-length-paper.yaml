description: CGPS with the authors' settings for the length split
extends: cgps/scan-paper
model: {hidden: 32, primitive: 8, penalty: 0.01}
data: {name: scan/length}
train: {steps: 10000, batch_size: 64, buckets: 2, steps_per_dispatch: 50, save_every: 2500}
