"""Models that parse: induced grammars, graph parsers and taggers."""
