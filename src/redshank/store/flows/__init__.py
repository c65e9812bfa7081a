"""Flows and DNS queries, as ordinary flow files in a folder for each hour.

`writing` appends parts, leaving out rows that are already stored, and joins small ones. `parts` names and lists them,
and keeps beside each a small index of its addresses, by which `searching` passes over most. No row is in the database,
so flows are kept while it is down, and a file can be copied or deleted by hand.
"""
