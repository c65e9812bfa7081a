"""Detectors that learn only what is benign, and so can find attacks that they have never seen."""
