"""Compiled loops, apart so that editing their callers does not recompile them."""
