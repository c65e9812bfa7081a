"""Whole-process time and peak memory of Redshank and its peers, measured in one run: `python -m benchmarks`.

A *suite* is a function in `suites/` that makes its inputs in the folder it is given, and yields
`Comparison`s: commands that do the same job on the same input. `measure` runs each command in an empty folder, and
`report` prints a Markdown table for each comparison. To add a suite, write its file and list it in `suites.SUITES`.
"""
