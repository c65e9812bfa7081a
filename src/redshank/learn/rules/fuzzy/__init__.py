"""The parts of `fuzzy-rules`: `peaks` places the sets, and `search` evolves one rule."""
