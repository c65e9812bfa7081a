"""Finds a model's columns in a frame that the user has read, whatever its headings."""

import polars as pl

from redshank.features.flows import with_flow_features
from redshank.learn.encoding import Encoder


def match_columns(frame: pl.DataFrame, encoder: Encoder) -> pl.DataFrame:
    """Adds what follows from a table of flows, or has another spelling. The encoder reports what is still missing."""
    frame = with_flow_features(frame, encoder.columns)
    if set(encoder.columns) <= set(frame.columns):
        return frame
    from redshank.sources.tables.published import find_column, frame_names  # brings in every reader

    names = frame_names(frame.columns)
    found = {wanted: find_column(wanted, names, frame.columns) for wanted in encoder.columns}
    return pl.DataFrame({wanted: frame.to_series(names.index(name)) for wanted, name in found.items() if name})
