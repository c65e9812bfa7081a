"""What `episodes` mines.

- `itemsets` finds the frequent items of a table, and their frequent sets by Apriori.
- `associations` and `serial` make the profile: rules within a row, and episodes along a host's flows.
- `choosing` keeps the few rules that say the most, and `suggestions` finds what only attacks have.
"""
