"""Fuzzy rules as they are saved and scored: `sets` encodes a number, and `rules` is the scorer."""
