"""Wires sources, detectors and incidents together. The command line and the Python interface both come through here."""
