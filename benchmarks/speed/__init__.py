"""compozoo beside PyTorch: `python -m benchmarks.speed`. docs/speed.md gives the method."""
