"""The compiled loops of `encoding`, apart so that editing it does not recompile them."""
