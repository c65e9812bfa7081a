"""Kernels that run along traces."""
