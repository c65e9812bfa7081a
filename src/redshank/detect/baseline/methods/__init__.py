"""Ways to score a host's window. A new one is one file here, and one line in `detect.registry`."""
