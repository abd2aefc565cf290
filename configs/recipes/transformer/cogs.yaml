description: A small Transformer on COGS
extends: transformer/default
model:
  {width: 96, feed_forward: 192, copy_source: false, source_start: true, attention_dropout: 0.0,
   shared_vocabulary: true, tie_source: true}  # with one table, what is learned of copying a noun serves the others
data: {name: cogs}
train: {steps: 20000, batch_size: 32, eval_every: 2500, eval_rows: 250}
# A long memory of squared gradients gives large steps to the words that train shows once.
optimizer: {learning_rate: 0.003, beta2: 0.999, weight_decay: 0.1}
decode: {max_length: 600}
