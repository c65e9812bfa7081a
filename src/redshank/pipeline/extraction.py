"""From captures and an incident's id to that incident's packets.

After the analysis, one pass decodes the packets and picks some by number, and another copies them. They are apart
because a fragment can come before the one that has its ports.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from redshank.native.jit import Array
from redshank.packets.capture import Frames, capture_format
from redshank.packets.decoder import decode
from redshank.pipeline.analysis import ModelSource, find_incidents
from redshank.pipeline.run import Run
from redshank.respond.capture_files import write_capture
from redshank.schema.errors import FileError, RedshankError, UsageError
from redshank.schema.findings import Incident, Traffic
from redshank.schema.protocols import SECOND
from redshank.schema.span import Span
from redshank.schema.wording import listed
from redshank.sources.inputs import Input
from redshank.sources.pcap import read_frames

_MARGIN = timedelta(seconds=1)


def extract_incident(
    run: Run, wanted: str, path: Path, only: Sequence[str] = (), model: ModelSource = None, rules: Sequence[Path] = ()
) -> tuple[Incident, int]:
    """Write the packets of the incident or lead whose id starts with `wanted`. Returns it, and their count."""
    captures = _captures(run.inputs)
    incidents = find_incidents(run, only, leads=True, model=model, rules=rules)
    if not run.ledger.interrupted:
        run.stop.clear()  # the end of the analysis set it
    _refuse_if_stopped(run)
    extraction = _Extraction(run, captures, _choose(incidents, wanted))
    picks = extraction.pick()
    if not any(map(len, picks)):
        raise RedshankError(f"the captures hold no packets of incident {extraction.incident.id}")
    write_capture(extraction.copy(picks), sorted(extraction.links), path)
    return extraction.incident, extraction.copied


def _captures(inputs: Sequence[Input]) -> list[Path]:
    for source in inputs:
        if source.path is None or (source.path.exists() and not source.is_file):
            raise UsageError(f"{source.account.name}: extract reads a capture more than once; save it to a file first")
    captures = [source.path for source in inputs if source.path and capture_format(source.head)]
    for source in inputs:
        if source.path not in captures and not (source.in_folder and captures):
            raise FileError(source.account.name, "not a pcap or pcapng capture, so it has no packets to extract")
    return captures


def _choose(incidents: Sequence[Incident], wanted: str) -> Incident:
    matches = [incident for incident in incidents if incident.id.startswith(wanted.lower())]
    if len(matches) > 1:
        raise UsageError(f"{wanted!r} starts more than one id: {listed([each.id for each in matches])}")
    if not matches:
        found = f"these captures give {listed([each.id for each in incidents]) or 'none'}"
        raise RedshankError(f"no incident has the id {wanted!r}: {found}. Use the inputs and options of `analyze`")
    return matches[0]


def _refuse_if_stopped(run: Run) -> None:
    if run.stop.is_set():
        raise RedshankError("interrupted; nothing was written")


class _Extraction:
    def __init__(self, run: Run, captures: Sequence[Path], incident: Incident) -> None:
        self._run, self._captures, self.incident = run, captures, incident
        self.links: set[int] = set()
        self.copied = 0

    def pick(self) -> list[Array]:
        """For each piece of evidence, the sorted numbers of the frames that its traffic covers."""
        inputs = self._inputs()
        settings = replace(self._run.settings.meter, duplicate_seconds=0)
        parts: list[list[Array]] = [[] for _ in self.incident.evidence]
        for _, packets, *_ in decode(self._numbered(inputs), [source.account for source in inputs], settings):
            for part, evidence in zip(parts, self.incident.evidence, strict=True):
                part.append(packets["time"][_covers(evidence.traffic, packets)])
        return [np.sort(np.concatenate(part)) for part in parts]

    def copy(self, picks: Sequence[Array]) -> Iterator[Frames]:
        for first, (data, frames) in self._frames(self._inputs()):
            is_kept = np.zeros(len(frames), np.bool_)
            for numbers, evidence in zip(picks, self.incident.evidence, strict=True):
                rows = numbers[slice(*np.searchsorted(numbers, (first, first + len(frames))))] - first
                since, until = (
                    time.timestamp() * SECOND for time in (evidence.start - _MARGIN, evidence.end + _MARGIN)
                )
                times = frames["time"][rows]
                is_kept[rows[(times >= since) & (times <= until)]] = True
            self.copied += int(is_kept.sum())
            yield Frames(data, frames[is_kept])

    def _inputs(self) -> list[Input]:
        """Opened afresh, so that the run's accounts count each packet once."""
        return [Input(path, self._run.stop) for path in self._captures]

    def _frames(self, inputs: Sequence[Input]) -> Iterator[tuple[int, Frames]]:
        """Each batch, after the number of its first frame."""
        first = 0
        for batch in read_frames(inputs, Span(self.incident.start - _MARGIN, self.incident.end + _MARGIN)):
            yield first, batch
            first += len(batch.frames)
        _refuse_if_stopped(self._run)

    def _numbered(self, inputs: Sequence[Input]) -> Iterator[Frames]:
        """A packet keeps only the time of its frame, so the frame's number goes there."""
        for first, batch in self._frames(inputs):
            self.links.update(np.unique(batch.frames["link"]).tolist())
            batch.frames["time"] = np.arange(first, first + len(batch.frames))
            yield batch


def _covers(traffic: Traffic, packets: Array) -> Array:
    groups = (
        [_has_host(packets, address) for address in traffic.hosts],
        [_has_host(packets, address) for address in traffic.peers],
        [packets["proto"] == protocol for protocol in traffic.protocols],
        [packets[side] == port for port in traffic.ports for side in ("src_port", "dst_port")],
    )
    is_covered = np.ones(len(packets), np.bool_)
    for terms in filter(None, groups):
        is_covered &= np.any(terms, axis=0)
    return is_covered


def _has_host(packets: Array, address: int) -> Array:
    high, low = np.frombuffer(address.to_bytes(16), ">i8")
    sends, receives = ((packets[f"{side}_low"] == low) & (packets[f"{side}_high"] == high) for side in ("src", "dst"))
    return np.asarray(sends | receives)
