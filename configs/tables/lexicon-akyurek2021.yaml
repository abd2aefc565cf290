description: An LSTM that translates words through a learned lexicon (Akyürek & Andreas 2021)
source: Akyürek & Andreas 2021 (arXiv:2106.03993), from the notebook in their repository
notes:
  - Exact match in percent. The published ± is the standard deviation over 10 runs, and over 16 on Colors.
columns:
  COGS: cogs
  Add jump: scan/addprim_jump
  Around right: scan/template_around_right
  Colors: miniscan
rows:
  Simple lexicon:
    paper_recipe: {cogs: lexicon/cogs-paper, scan: lexicon/scan-paper, miniscan: lexicon/miniscan-paper}
    published: [82.1±0.6, 92±17, 94.9±1.3, 79.4±2.4]
  Simple lexicon (our variant):
    recipe: {cogs: lexicon/cogs, scan: lexicon/scan, miniscan: lexicon/miniscan}
    paper_recipe: ""
    note: its encoder has the lexicon's words hidden from it at random in training.
