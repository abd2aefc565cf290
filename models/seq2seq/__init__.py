"""Encoder-decoder baselines."""
