"""What the readers of text logs share.

`lines` cuts an input into blocks of numbered lines. A reader turns each block into a frame with a `line` column, adds
its records to `account.read`, and hands it to `records`, which skips what cannot be used and says at which line.
Comments, headers and blank lines are not records.
"""
