description: The algebraic MLC of Lake & Baroni (2023), trained on random grammars and tested on MiniSCAN
tier: paper
extra_knowledge: [a meta-grammar]
model:
  name: mlc
  episodes: grammars
  pairing: joined
  study: 14
  study_queries: 0.583
  grammars: {barred: ["u:000", "uu:010", "xx:10"], noise: 0.01}
data: {name: miniscan}
# A row is one query, and their 25 episodes have 24 each.
train: {steps: 200000, batch_size: 600, microbatches: 10, steps_per_dispatch: 1}
optimizer: {learning_rate: 0.001, schedule: linear, warmup_steps: 4000, final_fraction: 0.05, beta2: 0.95, weight_decay: 0.01}
decode: {max_length: 16}
