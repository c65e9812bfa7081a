"""Prints the seconds that a detector takes to score 10 million system calls."""

import sys
import time

import numpy as np
import polars as pl

from redshank.learn.registry import make_trace_detector

_NAMES, _PHRASES, _PHRASE, _TRACE = 150, 150, 10, 1000


def _calls(count: int, seed: int) -> pl.DataFrame:
    """Fixed phrases in random order, which give about as many different windows as ADFA-LD has."""
    phrases = np.random.default_rng(0).integers(_NAMES, size=(_PHRASES, _PHRASE))
    calls = phrases[np.random.default_rng(seed).integers(_PHRASES, size=count // _PHRASE)].ravel()
    names = pl.Series([f"call_{number}" for number in range(_NAMES)])
    return pl.DataFrame({"trace": np.arange(count) // _TRACE, "call": names.gather(calls)})


def main(detector: str) -> None:
    model, calls = make_trace_detector(detector).fit(_calls(300_000, 1)).model_, _calls(10_000_000, 2)
    began = time.perf_counter()
    model.score(calls)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(sys.argv[1])
