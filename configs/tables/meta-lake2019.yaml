description: Meta seq2seq on mutual exclusivity and on SCAN (Lake 2019)
source: Lake 2019 (arXiv:1906.05381), from memory
notes:
  - Exact match in percent. The published ± is the standard deviation over 5 runs.
columns:
  Mutual exclusivity: generated/mutual-exclusivity
  Add jump: scan/addprim_jump
  Around right: scan/template_around_right
  Length: scan/length
rows:
  Meta seq2seq:
    paper_recipe:
      generated/mutual-exclusivity: meta-seq2seq/mutual-exclusivity-paper
      scan/addprim_jump: meta-seq2seq/scan-paper
      scan/template_around_right: meta-seq2seq/scan-around-right-paper
      scan/length: meta-seq2seq/scan-length-paper
    extra_knowledge: word classes and the full command list
    published:
      - {figure: "100", unverified: true}
      - {figure: 99.95±0.08, unverified: true}
      - {figure: 99.96±0.08, unverified: true}
      - {figure: 16.64±2.10, unverified: true}
  Meta seq2seq with invented words:
    paper_recipe: {scan/addprim_jump: meta-seq2seq/scan-augmentation-paper}
    extra_knowledge: word classes and the full command list
    published: {Add jump: {figure: 98.71±1.49, unverified: true}}
