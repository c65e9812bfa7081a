"""Redshank turns captures and flow logs into a short, ranked list of explained incidents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redshank.pipeline.api import Evidence, Incident, RedshankError, Settings, analyze, read_dns, read_flows

__version__ = "0.1.0"
__all__ = ["Evidence", "Incident", "RedshankError", "Settings", "analyze", "read_dns", "read_flows"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `redshank --help` imports neither Polars nor Numba.
    if name in __all__:
        return getattr(import_module("redshank.pipeline.api"), name)
    raise AttributeError(f"module 'redshank' has no attribute {name!r}")
