"""Classifiers, which learn from labelled rows."""
