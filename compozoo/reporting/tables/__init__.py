"""A paper's table: its spec, the runs that it needs, carrying them out, and comparing the scores."""
