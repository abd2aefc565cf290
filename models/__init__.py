"""Flax NNX models, one method per file. `registry.py` names them and `base.py` states their contract."""
