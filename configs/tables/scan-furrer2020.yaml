description: SCAN's eight splits for 22 models (Furrer et al. 2020)
source: Furrer et al. 2020 (arXiv:2007.08970), as reprinted by Dan & Ram 2023
notes:
  - Exact match in percent. MCD is the mean over MCD1-3. The table gathers several papers, so the meaning of its ± varies.
columns:
  Add jump: scan/addprim_jump
  Add turn left: scan/addprim_turn_left
  Jump around right: scan/template_jump_around_right
  Around right: scan/template_around_right
  Opposite right: scan/template_opposite_right
  Right: scan/template_right
  Length: scan/length
  MCD: [scan/mcd1, scan/mcd2, scan/mcd3]
rows:
  LSTM:
    recipe: lstm/scan
    note: the row joins figures of several papers, and its turn-left figure is that of a GRU with attention. This LSTM's is 90.0.
    published: [0.1, 90.3, 98.4±0.5, 2.5±2.7, 47.6±17.7, 23.5±8.1, 13.8, null]
  LSTM+A:
    recipe: lstm-attention/scan
    paper_recipe: lstm-attention/scan-keysers-paper
    published: [0.0±0.0, 82.6±8.2, 100.0±0.0, 0.0±0.0, 16.5±6.4, 30.0±7.8, 14.1, 6.1±1.7]
  CNN:
    recipe: convs2s/scan
    paper_recipe:
      scan: convs2s/scan-paper
      scan/addprim_jump: convs2s/scan-jump-paper
      scan/template_around_right: convs2s/scan-around-right-paper
    note: each published figure is the best of about 2,500 networks on that split's test set.
    published: [69.2±9.2, null, null, 56.7±10.2, null, null, 0.0, null]
  GRU:
    recipe: gru/scan
    published: [12.5±6.6, 59.1±16.8, null, null, null, null, 18.1, null]
  GRU-dep:
    recipe: gru-dep/scan
    published: [0.7±0.4, 90.8±3.6, null, null, null, null, 17.8, null]
  Transformer:
    recipe: transformer/scan-keysers
    published: [1.0±0.6, 99.6±0.8, 100.0±0.0, 53.3±10.9, 3.0±6.8, 92.0±15.1, 0.0, 0.9±0.3]
  Universal Transformer:
    recipe: universal-transformer/scan-keysers
    published: [0.3±0.3, 99.4±1.4, 100.0±0.0, 47.0±10.0, 15.2±13.0, 83.2±18.2, 0.0, 1.1±0.6]
  Evolved Transformer:
    recipe: evolved-transformer/scan-keysers
    published: [0.6±0.6, 100.0±0.0, 100.0±0.0, 30.2±28.4, 11.6±14.6, 99.9±0.3, 19.8±0.0, 1.6±0.6]
  Syn-att:
    paper_recipe: syntactic-attention/scan-paper
    published: [{figure: 91.0±27.4, statistic: median}, 99.9±0.2, 98.9±2.3, 28.9±34.8, 10.5±8.8, 99.1±1.8, 15.2±0.7, null]
  Syn-att (our variant):
    recipe: syntactic-attention/scan
    paper_recipe: ""
    note: the start and end tokens have fixed meanings, and words are hidden from the syntax stream at random.
  CGPS:
    recipe: cgps/scan
    paper_recipe:
      scan: cgps/scan-paper
      scan/addprim_turn_left: cgps/scan-turn-left-paper
      scan/length: cgps/scan-length-paper
    published: [98.8±1.4, 99.7±0.4, 100.0±0.0, 83.2±13.2, 89.3±5.5, 99.7±0.5, 20.3±1.1, 2.0±0.7]
  Equivariant:
    recipe: {scan/template_around_right: equivariant/scan-around-right}
    paper_recipe:
      scan: equivariant/scan-paper
      scan/template_around_right: equivariant/scan-around-right-paper
      scan/length: equivariant/scan-length-paper
    extra_knowledge: word classes
    published: [99.1±0.0, null, null, 92.0±0.2, null, null, 15.9±3.2, null]
  Equivariant (our variant):
    recipe: equivariant/scan
    paper_recipe: ""
    extra_knowledge: word classes
    note: one group for verbs and directions serves every split, where the paper picks a group for each.
  GECA:
    recipe: geca/scan
    note: the desk recipe trains a GRU on the augmented data, and the paper an LSTM. On length it finds no new pair, so that cell is the GRU row with more dropout.
    extra_knowledge: augmented data
    published: [87.0±1.0, null, null, 82.0±4.0, null, null, null, null]
  Recombine and Resample:
    recipe: recombine/scan
    paper_recipe: {scan/addprim_jump: recombine/scan-paper, scan/template_around_right: recombine/scan-around-right-paper}
    note: >-
      its figures are from Akyürek et al. 2021, and not from this table's source. The desk recipe has add-jump's
      neighbourhood in every column. That finds no new pair on turn-left and around-right, or in half of the runs on
      opposite-right and right, so those runs score the GRU alone.
    extra_knowledge: augmented data
    published:
      Add jump: {figure: 88±7, unverified: true}
      Around right: {figure: 82±8, unverified: true}
  Recombine and Resample (our variant):
    recipe: {scan/template_around_right: recombine/scan-around-right}
    note: its generator is given one missing token, and samples with a word hidden.
    extra_knowledge: augmented data
  LANE:
    paper_recipe: lane/scan-paper
    extra_knowledge: limits on spans and expressions
    published: [100.0, null, null, 100.0, null, null, 100.0, 100.0]
  LANE (our variant):
    recipe: lane/scan
    paper_recipe: ""
    extra_knowledge: limits on spans and expressions
    note: the target guides all its samples, and its solver is feedforward. It restarts until it gets its training rows right.
  NeSS:
    extra_knowledge: a stack machine
    note: its figures are from Chen et al. 2020, and not from this table's source.
    published:
      Add jump: {figure: "100", unverified: true}
      Around right: {figure: "100", unverified: true}
      Length: {figure: "100", unverified: true}
  NeSS (our variant):
    recipe: ness/scan
    paper_recipe: ""
    extra_knowledge: a stack machine and its limits
    note: no code was released. Ours enumerates traces before training, and has a feedforward controller.
  Meta seq2seq:
    recipe: {scan/length: meta-seq2seq/scan-length}
    paper_recipe:
      scan/addprim_jump: meta-seq2seq/scan-paper
      scan/template_around_right: meta-seq2seq/scan-around-right-paper
      scan/length: meta-seq2seq/scan-length-paper
    extra_knowledge: word classes and the full command list
    published: [99.9, null, null, 99.9, null, null, 16.6, null]
  Meta seq2seq (our variant):
    recipe:
      scan/addprim_jump: meta-seq2seq/scan
      scan/template_around_right: meta-seq2seq/scan-around-right
    paper_recipe: ""
    extra_knowledge: word classes and the full command list
    note: its support pairs in training are each word's shortest row, where the paper's are random.
  Synth:
    paper_recipe: rule-synthesis/scan-paper
    extra_knowledge: a meta-grammar
    published: [100.0, null, null, 100.0, null, null, 100.0, null]
  Synth (our variant):
    recipe: rule-synthesis/scan
    paper_recipe: ""
    extra_knowledge: a meta-grammar
    note: its network suggests one word's rule at a time, to a search that also tries all others. One network serves all seeds.
  Rule search (ours, with no network):
    recipe: rule-search/scan
    paper_recipe: ""
    extra_knowledge: a meta-grammar
  CPG:
    paper_recipe: cpg/scan-paper
    extra_knowledge: SCAN's grammar
    note: its figures are from Klinger et al. 2023, and not from this table's source.
    published: {Add jump: "100", Length: {figure: "100", unverified: true}}
  CPG (our variant):
    recipe: cpg/scan
    paper_recipe: ""
    extra_knowledge: SCAN's grammar
    note: it is trained by the likelihood of the target, with no samples or stages.
  CPG (our variant with an induced grammar):
    recipe: cpg/scan-induced
    paper_recipe: ""
  Induced grammar (qcfg):
    recipe: qcfg/scan
    paper_recipe: ""
  NSEN:
    recipe: nsen/scan
    note: the row is damaged in the reprint.
    published: [0.0±0.0, 0.0±0.0, 0.0±0.0, null, null, null, null, {figure: 1.7±0.9, note: the column is uncertain.}]
  T5-small, not pretrained:
    paper_recipe: t5/scan-scratch-paper
    published: [1.4±0.8, 45.7±15.4, 100.0±0.0, 5.3±4.6, 30.5±8.7, 44.6±11.2, 19.4±0.8, 0.9±0.5]
  T5-small:
    paper_recipe: t5/scan-paper
    extra_knowledge: pretraining
    published: [84.1±1.0, 73.0±5.8, 100.0±0.0, 31.8±1.0, 58.2±10.4, 88.7±8.9, 10.9, 6.9±1.1]
  T5-small (our variant):
    recipe: t5/scan
    paper_recipe: ""
    extra_knowledge: pretraining
    note: each action is one new token, the output layer is cut to those, and the embedding is frozen.
  T5-small (our variant without pretraining):
    recipe: t5/scan-scratch
    paper_recipe: ""
    note: it has the same tokens and output layer.
  T5-base:
    recipe: t5/scan-base
    extra_knowledge: pretraining
    published: [99.5±0.0, 62.0±0.9, 99.3±0.3, 33.2±0.5, 99.2±0.2, 73.5±1.8, 14.4, 15.4±1.1]
  T5-large:
    recipe: t5/scan-large
    extra_knowledge: pretraining
    published: [98.3, 69.2, 99.9, 46.8, 100.0, 91.0, 5.2, 10.1±1.6]
  T5-3B:
    recipe: t5/scan-3b
    extra_knowledge: pretraining
    published: [99.0, 65.1, 100.0, 27.4, 90.0, 76.6, 3.3, 11.6]
  T5-11B:
    recipe: t5/scan-11b
    extra_knowledge: pretraining
    published: [98.3, 87.9, 100.0, 49.2, 99.1, 91.1, 2.0, 9.1]
