"""Training: `step` is the jitted loop, `loop` drives it, and `session` takes a recipe to a result."""
