"""The kernel behind the neighbour scorers, in a folder of its own so that other edits leave its cache valid."""
