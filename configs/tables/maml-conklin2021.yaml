description: MAML against ordinary training on SCAN's MCD1 (Conklin et al. 2021)
source: Conklin et al. 2021 (arXiv:2106.04252), from memory
notes:
  - Exact match in percent. As in the paper, the checkpoint is chosen on MCD1's dev set, which is out of distribution too.
seeds: 5
settings: {train.eval_every: 100, train.select: dev_accuracy}
baseline: LSTM
columns:
  MCD1: scan/mcd1
rows:
  LSTM:
    recipe: maml/scan-control
    paper_recipe: ""
    settings: {model.similarity: uniform, model.examples: 16}
    note: like the paper's control, it sees half as many examples as MAML does.
    published: [{figure: 27.4±8.2, unverified: true}]
  LSTM on MAML's examples:
    recipe: maml/scan-control
    paper_recipe: ""
  Lev-MAML:
    recipe: maml/scan
    paper_recipe: ""
    published: [{figure: "47.6", unverified: true}]
