"""From verdicts on packets to one episode for each client and service."""

import math
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from redshank.detect.detector import chart_points, summarise
from redshank.detect.two_tier.kernels.judging import Verdicts
from redshank.native.jit import Array
from redshank.schema.tables import ENDPOINTS

SUBJECT = ("src_ip", "proto", "dst_port")
_SLICE, _GAP = "1m", timedelta(hours=1)
_MESSAGES = 8  # so many wholly odd messages in a row score 1
_LEAST_SCORE = 0.25  # no budget makes a lead of less
_WORST = ("oddness", "point", "usual", "head")


def odd_packets(packets: pl.DataFrame, points: Array, verdicts: Verdicts) -> pl.DataFrame:
    """Replies are counted, but never held against anyone. The later parts of a message add little to its first."""
    rows = np.flatnonzero(verdicts.oddness > 0)
    arrays = {"oddness": verdicts.oddness, "window": verdicts.window, "point": points, "usual": verdicts.usual}
    odd = packets[rows].with_columns(pl.Series(name, values[rows]) for name, values in arrays.items())
    is_request = ~pl.col("is_reply")
    return odd.select(
        *ENDPOINTS,
        "point",
        "usual",
        "head",
        pl.col("oddness", "window") * is_request,
        start="time",
        end="time",
        slice=pl.col("time").dt.truncate(_SLICE),
        packets=is_request.cast(pl.Int64),
        replies=pl.col("is_reply").cast(pl.Int64),
        messages=pl.col("oddness").cast(pl.Float64) * is_request / (1 + pl.col("part")) ** 2,
    )


def worst_packet() -> list[pl.Expr]:
    return [pl.col(name).get(pl.col("oddness").arg_max()) for name in _WORST]


def episodes_in(slices: pl.DataFrame, since: datetime, most: int) -> pl.DataFrame:
    """The strongest that went on after `since`. A score joins how dense the odd packets were with how many."""
    slices = slices.filter(pl.col("packets") > 0).sort(*SUBJECT, "start", "dst_ip")
    is_other = pl.any_horizontal(pl.col(name) != pl.col(name).shift() for name in SUBJECT)
    is_later = pl.col("start") - pl.col("end").shift() > _GAP
    slices = slices.with_columns(episode=(is_other | is_later).fill_null(True).cum_sum())
    strongest = (
        slices.group_by("episode")
        .agg(pl.max("end", "window"), pl.sum("messages"))
        .filter(pl.col("end") >= since)
        .select("episode", score=pl.col("window").sqrt() * pl.col("messages").log1p() / math.log1p(_MESSAGES))
        .filter(pl.col("score") >= _LEAST_SCORE)
        .top_k(most, by=["score", "episode"])
    )
    return (
        slices.join(strongest, on="episode", maintain_order="left")
        .group_by(*SUBJECT, "episode", "score", maintain_order=True)
        .agg(*summarise("packets"), *worst_packet(), pl.sum("packets", "replies"), chart_points(pl.col("packets")))
    )
