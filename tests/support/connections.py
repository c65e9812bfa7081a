"""A made-up labelled table, with heavy tails, categories and two kinds of attack."""

import numpy as np
import polars as pl


def connections(count, seed=0, shares=(0.7, 0.15, 0.15)):
    """The features, and the labels `normal`, `dos` and `scan`."""
    random = np.random.default_rng(seed)
    labels = random.choice(["normal", "dos", "scan"], count, p=shares)
    dos, scan = labels == "dos", labels == "scan"
    usual_service = random.choice(["http", "dns", "ssh"], count, p=[0.6, 0.3, 0.1])
    features = {
        "bytes": random.lognormal(6 - 5 * scan, 1),
        "service": np.where(scan & (random.random(count) < 0.8), "other", usual_service),
        "rate": random.lognormal(1 + 5 * dos, 1),
        "errors": random.normal(0.1 + 0.5 * (dos | scan), 0.1),
        "constant": np.ones(count),
    }
    return pl.DataFrame(features), labels
