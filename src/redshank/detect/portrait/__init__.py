"""Follows one host through a run, without changing what the run finds.

`habits` reads its flows, whether or not it is at home. `standing` looks on while the baseline counts and judges it.
`reasons` puts that into words.
"""
