"""Detectors made of others."""
