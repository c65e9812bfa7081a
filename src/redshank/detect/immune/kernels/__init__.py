"""The life of the detectors of negative selection, one connection at a time."""
