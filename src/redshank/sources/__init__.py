"""Inputs to batches. `inputs` opens files, and `formats` lists the readers, each of which knows its own by content."""
