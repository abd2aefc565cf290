description: The Transformer of Hupkes et al. (2020) on PCFG SET
extends: transformer/pcfg-paper
model: {norm: pre, scaling: upscale_tokens, tie_output: false, attention_bias: true, source_start: false}
data: {name: pcfg}
train: {steps: 32300, eval_every: 1292, select: dev_accuracy}
optimizer: {learning_rate: 0.000494, schedule: inverse_sqrt, warmup_steps: 8000, beta2: 0.998, clip_norm: null}
decode: {beam_size: 5}
