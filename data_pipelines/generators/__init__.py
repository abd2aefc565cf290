"""Seeded data sets that need no download. They resemble the benchmarks and are not the official data."""
