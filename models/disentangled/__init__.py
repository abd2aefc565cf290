"""Models that keep the structure of a sentence apart from the meanings of its words."""
