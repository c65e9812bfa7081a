"""Detectors whose rules a person can read.

- `cuts` turns each number into a step between short decimals, so that a printed bound is the very one that is tested.
- `table` holds training rows as small levels. A box, which is a range of levels in every field, is a candidate rule.
- `coverage` counts what a whole population of boxes covers, on bit sets.
- `evolution` is the one evolutionary loop, and `covering` finds one rule after another.
- `learner` is the base class. It holds rows out, grades the rules, and says when none is useful.
- `scorers.rules` is what is saved and scored, and `pipeline.rulebooks` gives it in the table's own units.
"""
