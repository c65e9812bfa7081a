"""Follows the logs of Zeek, Suricata and auditd as they grow and rotate, and reads each record once.

`files` knows a file by its header and first record, whatever it is now called. For each such file a `Tail` keeps how
far it has been read. So growth, renaming, copying and truncating, compressing and a name used again are all one case,
whether they happen while we run or while we are down.
"""
