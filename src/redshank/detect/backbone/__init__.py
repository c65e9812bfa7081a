"""Four detectors from backbone monitoring, which know nothing of any one host, and their vote.

`binning` turns panes into `Window`s of twenty time bins, and `sketching` hashes addresses and ports into buckets. A
`Method` judges a window against its `History`, and returns `Mark`s: an address, a score and the traffic behind it.
`Backbone` holds the marks to the site's budget, `episodes` joins them up over time, and `telling` words the evidence.
"""
