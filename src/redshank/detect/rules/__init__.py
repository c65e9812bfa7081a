"""The rules that `--rules` names.

`loading` finds the files and hands each to the module of its kind, which gives a `RuleSet`. A rule set turns rows into
alerts, and `hits` turns those into evidence, as for another tool's alerts. `backtest` counts them instead.
"""
