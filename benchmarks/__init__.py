"""Speed benchmarks, run by hand."""
