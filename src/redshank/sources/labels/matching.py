"""Lays rules over flows: one join for each pattern of wildcards, however many rules there are."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from redshank.schema.addresses import ADDRESS
from redshank.schema.ledger import Account, Ledger
from redshank.schema.tables import ENDPOINTS, SIDES, swap_sides
from redshank.schema.wording import counted, listed
from redshank.sources.labels.rules import NORMAL

_BLOCK_ROWS = 1 << 17
_KEYS = (*ENDPOINTS, "day")
_HOST_BITS = [f"{side}_host_bits" for side in SIDES]
_DAY_IN_JAPAN = (pl.col("start") + pl.duration(hours=9)).dt.date()
_SINCE, _UNTIL = pl.col("since"), pl.col("until")


@dataclass(frozen=True)
class Labels:
    accounts: list[Account]
    rules: pl.DataFrame

    def of(self, flows: pl.DataFrame, one_way: bool, ledger: Ledger) -> pl.Series:
        """The class of each of all the flows. It is null on a day that lacks its MAWILab file."""
        flows = flows.select("start", "end", *ENDPOINTS, day=_DAY_IN_JAPAN).with_row_index("row")
        rules = _ranked(self._for_days(flows["day"].unique()))
        ways = pl.concat([rules, swap_sides(rules.filter(pl.col("both_ways") | (not one_way)))])
        winners, used = [], set[int]()
        for block in flows.iter_slices(_BLOCK_ROWS):
            hits = pl.concat([block.select("row", rank="row").clear(), *_hits(block, ways)])
            used.update(hits["rank"].unique())
            winners.append(hits.group_by("row").agg(pl.min("rank")))
        if idle := len(rules) - len(used):
            ledger.note(f"{idle:,} of the {counted(len(rules), 'row')} of labels matched no flow")
        ranks = flows.join(pl.concat(winners), on="row", how="left", maintain_order="left")["rank"]
        labels = rules["label"].gather(ranks).fill_null(NORMAL)
        if (days := rules["day"].drop_nulls().unique()).is_empty():
            return labels
        is_uncovered = ~flows["day"].is_in(days.implode())
        if is_uncovered.any():
            missing = listed([str(day) for day in flows["day"].filter(is_uncovered).unique().sort()])
            ledger.losses[f"flows left out, as no MAWILab file is named for {missing}"] += int(is_uncovered.sum())
        return labels.set(is_uncovered, None)

    def _for_days(self, seen: pl.Series) -> pl.DataFrame:
        """One file for one day's traffic needs no date to pair them."""
        named = self.rules["day"].unique()
        if len(named) != 1 or len(seen) != 1 or named[0] in (None, seen[0]):
            return self.rules
        self.accounts[0].warn(f"it is named for {named[0]}, and was applied to traffic of {seen[0]}")
        return self.rules.with_columns(day=pl.lit(None, pl.Date))


def _ranked(rules: pl.DataFrame) -> pl.DataFrame:
    """Sure before doubtful, then the rule with more fields, then with smaller networks, then the earlier one."""
    wildcards = pl.sum_horizontal(pl.col(*ENDPOINTS, "start", "end").is_null())
    spread = pl.sum_horizontal(pl.col(_HOST_BITS).cast(pl.Int32))
    ordered = rules.sort("is_doubtful", wildcards, spread, maintain_order=True)
    return ordered.with_row_index("rank").rename({"start": "since", "end": "until"})


def _hits(flows: pl.DataFrame, rules: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each flow's `row` with the `rank` of each rule that matches it."""
    rules = rules.filter(_overlaps(pl.lit(flows["start"].min()), pl.lit(flows["end"].max())))
    for _, alike in rules.group_by(pl.col(_KEYS).is_null().name.prefix("any_"), *_HOST_BITS):
        example = alike.row(0, named=True)
        keys = [name for name in _KEYS if example[name] is not None]
        masks = {f"{side}_ip": (1 << 128) - (1 << example[f"{side}_host_bits"]) for side in SIDES}
        masked = flows.lazy().with_columns(pl.col(name) & pl.lit(mask, ADDRESS) for name, mask in masks.items())
        wanted = alike.lazy().select(*keys, "rank", _SINCE, _UNTIL)
        pairs = masked.join(wanted, on=keys) if keys else masked.join(wanted, how="cross")
        yield pairs.filter(_overlaps(pl.col("start"), pl.col("end"))).select("row", "rank").collect(engine="streaming")


def _overlaps(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """A rule lasts to the end of its last second."""
    return (end >= _SINCE).fill_null(True) & (start.dt.truncate("1s") <= _UNTIL).fill_null(True)
