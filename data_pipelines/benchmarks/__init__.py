"""The public benchmarks, one module per family. `specs.py` gives them their names."""
