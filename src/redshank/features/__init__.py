"""Flows to the columns that models learn from."""
