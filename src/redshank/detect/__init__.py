"""Batches in, evidence out.

`engine` cuts each table into panes at points that depend on the data alone. For each pane it updates the `site`, which
is what all detectors know about the network, and then lets each detector examine the pane.

A detector (see `detector`) folds the pane into its `tally`, a bounded frame of sums that forgets what is a day old, and
so judges a window that slides by one pane at a time. It returns one row per suspect, and explains each row as
evidence. A new detector is one file in `behaviours`, and one line in that package's list.
"""
