"""How well a detector did, with 95% intervals.

Every interval has a closed form, so the cost is one sort of the scores however many rows there are. `rates` come from
the decisions, `ranking` from the scores alone, `costs` prices the mistakes, and `summary` gathers them over the splits.
"""
