"""Detectors after the immune system: avoiding self, cloning what works, and heeding danger."""
