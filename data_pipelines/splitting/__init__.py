"""Splits that test compositional generalization, and the divergences that describe any split."""
