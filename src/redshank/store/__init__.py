"""Keeps incidents, verdicts and flows: one SQL database, and beside it a folder of files.

`open_store` gives a `Store`, which only hands out transactions. Each module has the functions for one subject:

- `tables` declares the database, and `migrations` builds it.
- `publishing` takes an origin's current incidents; `incidents` lists, counts and finds them.
- `verdicts` and `allow_rules` keep what analysts decide, and `hiding` finds the incidents that rules cover.
- `hosts` and `sensors` hold each host's profile and each origin's health.
- `flows` writes and searches Parquet files by the hour. `checkpoints` has one file for each origin.
- `retention` deletes by age and size.

An origin is the name of a sensor, or of an analysed input.
"""

from redshank.store.database import Store, StoreError
from redshank.store.opening import open_store

__all__ = ["Store", "StoreError", "open_store"]
