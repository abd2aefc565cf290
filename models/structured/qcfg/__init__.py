"""A quasi-synchronous grammar, induced from pairs of texts (after NQG and CSL).

`induction` finds the rules, `model` learns which rule may fill which slot, and `viterbi` decodes.
"""
