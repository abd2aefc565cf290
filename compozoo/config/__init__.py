"""Recipes: finding them (`recipes`), their keys (`schema`) and checking them (`resolve`)."""
