"""The bit-set kernels, in a folder of their own so that edits elsewhere leave their cache warm."""
