"""RIPPER (Cohen 1995) on plain arrays: small whole numbers, their classes, and how often each row occurs.

`growing` makes one rule, `theory` prices a set of rules in bits, and `covering.induce` is the algorithm.
"""
