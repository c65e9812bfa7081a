"""Where does each detector stop seeing its attack? `python -m benchmarks.evasion`.

`plain` has one attack of each kind, `ladders` the ever stronger levels of each disguise, and `trial` plays the result
amid an office's work, to a file, and asks that attack's own detector about it.
"""
