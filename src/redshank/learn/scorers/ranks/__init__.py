"""The kernel behind `WithRanks`, in a folder of its own so that other edits leave its cache valid."""
