"""A bounded sample of a store's latest flows, each with the label that the verdicts give it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import polars as pl

from redshank.pipeline.sampling import MOST_FLOWS, Reservoir
from redshank.respond.labels import endpoints_of, label_rows
from redshank.schema.ledger import Ledger
from redshank.schema.tables import FLOWS, SIDES, conform, empty
from redshank.schema.verdicts import grounds
from redshank.sources.address_parsing import parse_addresses
from redshank.sources.labels.matching import Labels
from redshank.sources.labels.rules import NORMAL, as_rules
from redshank.store import Store
from redshank.store.filters import Filter
from redshank.store.flows.parts import Part, current_parts, flow_folder, hour_names
from redshank.store.incidents import list_incidents
from redshank.store.verdicts import list_verdicts

_HOURS = 14 * 24  # that have flows
_MOST_READ, _MOST_OF_A_KIND, _BLOCK_ROWS = 50_000_000, 20_000, 250_000
_NAMES = {"source": "src_ip", "target": "dst_ip", "port": "dst_port"}
_UNJUDGED = "unjudged"


def stored_examples(store: Store) -> pl.DataFrame:
    """Flows with a `label`, by their end. Each label is sampled apart, so that a flood does not crowd out a beacon."""
    hours = hour_names(store)[-_HOURS:]
    samples = defaultdict(lambda: Reservoir(_MOST_OF_A_KIND, 0), {NORMAL: Reservoir(MOST_FLOWS, 0)})
    if hours:
        since = datetime.fromisoformat(hours[0]).replace(tzinfo=UTC) - timedelta(hours=1)
        judged, queued = _labels(label_rows(list_verdicts(store))), _labels(_queued(store, since))
        for flows in _blocks(_parts(store, hours)):
            flows = flows.with_columns(label=judged.of(flows, False, Ledger()))
            # A confirmed incident may have grown since its verdict, and that part is no more normal than an open one.
            flows = flows.filter((flows["label"] != NORMAL) | (queued.of(flows, False, Ledger()) == NORMAL))
            for (label,), some in flows.partition_by("label", as_dict=True).items():
                samples[str(label)].add(some)
    found = [samples[label].rows() for label in sorted(samples) if samples[label].seen]
    return pl.concat([empty({**FLOWS, "label": pl.String()}), *found]).sort("end", maintain_order=True)


def _queued(store: Store, since: datetime) -> pl.DataFrame:
    stored = list_incidents(store, Filter(since=since), limit=None)
    evidence = [each for one in stored for each in grounds(one.incident)]
    rows = [(*ends, each.start, each.end, _UNJUDGED) for each in evidence for ends in endpoints_of(each)]
    return pl.DataFrame(rows, label_rows([])[:, :7].schema, orient="row")


def _labels(rows: pl.DataFrame) -> Labels:
    rows = _with_addresses(rows.rename(_NAMES)).with_columns(
        pl.col("start").dt.truncate("1s"), both_ways=True, is_doubtful=False, src_host_bits=0, dst_host_bits=0
    )
    return Labels([], as_rules([rows]))


def _parts(store: Store, hours: list[str]) -> list[Part]:
    """A random choice of them, if there are too many flows to read."""
    parts = [part for hour in hours for part in current_parts(flow_folder(store) / hour, "flows")]
    chosen, rows = [], 0
    for part in Random(0).sample(parts, len(parts)):
        if (rows := rows + part.rows) <= _MOST_READ:
            chosen.append(part)
    return sorted(chosen)


def _blocks(parts: list[Part]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    for part in parts:
        with suppress(FileNotFoundError):  # joined to others, or grown too old, since it was listed
            held.append(part.read())
        if held and (part is parts[-1] or sum(map(len, held)) >= _BLOCK_ROWS):
            yield conform(_with_addresses(pl.concat(held, how="diagonal_relaxed")), FLOWS)
            held = []


def _with_addresses(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(parse_addresses(rows[f"{side}_ip"]) for side in SIDES)
