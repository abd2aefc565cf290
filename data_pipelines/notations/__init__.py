"""Readers and writers of target notations. They know the syntax of a notation, and no English."""
