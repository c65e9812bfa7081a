"""Ensembles of decision trees: `ensemble` scores them, and `exports` makes one from a library's fitted model."""

from redshank.learn.scorers.trees.ensemble import Trees
from redshank.learn.scorers.trees.exports import export_forest, export_isolation_forest, export_lightgbm

__all__ = ["Trees", "export_forest", "export_isolation_forest", "export_lightgbm"]
