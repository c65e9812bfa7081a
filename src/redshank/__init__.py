"""Redshank turns captures and flow logs into a short, ranked list of explained incidents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redshank.learn.model_file import load_model
    from redshank.pipeline.api import (
        Evidence,
        Incident,
        Portrait,
        RedshankError,
        Settings,
        analyze,
        explain,
        read_dns,
        read_flows,
        read_table,
    )

__version__ = "0.1.0"
__all__ = [
    "Evidence",
    "Incident",
    "Portrait",
    "RedshankError",
    "Settings",
    "analyze",
    "explain",
    "load_model",
    "read_dns",
    "read_flows",
    "read_table",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `redshank --help` imports neither Polars nor Numba.
    if name in __all__:
        module = "redshank.learn.model_file" if name == "load_model" else "redshank.pipeline.api"
        return getattr(import_module(module), name)
    raise AttributeError(f"module 'redshank' has no attribute {name!r}")
