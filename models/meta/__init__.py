"""Models that are trained on episodes: support pairs and queries, or two related batches."""
