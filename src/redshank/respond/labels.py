"""Verdicts as a list of attacks, which `train --labels` reads."""

from collections.abc import Iterator, Sequence
from itertools import product

import polars as pl

from redshank.respond.flow_files import spreadsheet_safe
from redshank.schema.addresses import address_text
from redshank.schema.allowing import addresses_among
from redshank.schema.findings import Evidence
from redshank.schema.tables import TIME
from redshank.schema.verdicts import Verdict, grounds
from redshank.schema.wording import printable

_COLUMNS = {
    **dict.fromkeys(("source", "target"), pl.String()),
    **dict.fromkeys(("port", "proto"), pl.Int32()),
    **dict.fromkeys(("start", "end"), TIME),
    **dict.fromkeys(("label", "incident", "given_by"), pl.String()),
    "given_at": TIME,
    "note": pl.String(),
}


def label_rows(verdicts: Sequence[Verdict]) -> pl.DataFrame:
    """Of two rows that match a flow equally well the first wins, so a named attack comes first and benign ones last."""
    pieces = [(verdict, each) for verdict in verdicts for each in grounds(verdict.incident)]
    pieces.sort(key=lambda pair: (pair[0].verdict == "benign", pair[1].kind == "anomaly", pair[1].start))
    rows = [
        (
            *ends,
            each.start,
            each.end,
            each.kind if verdict.verdict == "confirmed" else "normal",
            verdict.incident_id,
            printable(verdict.given_by),
            verdict.given_at,
            printable(verdict.note) or None,
        )
        for verdict, each in pieces
        for ends in endpoints_of(each)
    ]
    return pl.DataFrame(rows, _COLUMNS, orient="row").unique(maintain_order=True)


def as_csv(rows: pl.DataFrame) -> str:
    return rows.with_columns(spreadsheet_safe()).write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ")


def endpoints_of(evidence: Evidence) -> Iterator[tuple[object, ...]]:
    """A side with more parties than the evidence lists is left open. ARP and system calls have no flows to label."""
    if evidence.process or evidence.kind == "arp_spoofing":
        return
    sources, targets = (list(map(address_text, addresses_among(side))) for side in (evidence.sources, evidence.targets))
    if len(evidence.targets) < evidence.target_count and sources:
        targets = []
    elif len(evidence.sources) < evidence.source_count and targets:
        sources = []
    sides: tuple[Sequence[object], ...] = sources, targets, evidence.traffic.ports, evidence.traffic.protocols
    if sources or targets:
        yield from product(*([*side] or [None] for side in sides))
