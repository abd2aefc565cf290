"""A graph parser in the Apply-Modify style (Groschwitz et al. 2018; Weißenhorn et al. 2022).

Training: a codec reads each target as a graph, the `lexicon` anchors its nodes at words, `trees` makes it
a dependency tree, and `grammar` cuts that into `supertags`, with the `markers` that belong to each.
Prediction: the `network` scores supertags and arcs, and the `chart` finds the best well-typed tree.
"""
