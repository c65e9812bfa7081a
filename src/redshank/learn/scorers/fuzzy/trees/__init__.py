"""The kernels of fuzzy rules, in a folder of their own so that edits elsewhere leave their cache warm."""
