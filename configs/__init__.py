"""Recipes and table specs, as YAML."""
