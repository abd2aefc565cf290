"""Benchmarks, file readers, splitters, vocabularies and batching."""
