"""The run folder: its manifest, checkpoints, metrics and record."""
