"""Detectors of system-call traces. They learn from normal traces alone.

`sequences` turns a table of calls into numbers. A detector (`contract`) fits a judge (`judges/`), which is plain data
that gives each call its surprise and each trace its score. `model` adds the names and thresholds, and is what is saved.

A judge learns each trace twice: under its own program, and under program 0, which stands for any program. So one that
was never trained on is judged by all that the others did.
"""
