"""Puts a sensor together, in the order that lets it give up root before it reads anything, and takes it apart."""

import logging
import os
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from redshank.pipeline.cluster.broker.access import Access, find_access
from redshank.pipeline.cluster.broker.subjects import checked_name
from redshank.pipeline.cluster.sensor.collector import Collector
from redshank.pipeline.cluster.sensor.spool import Spool
from redshank.pipeline.watching.bookmark import Bookmark
from redshank.pipeline.watching.live_run import LiveRun
from redshank.respond.ipfix import IpfixExporter
from redshank.respond.summary import summary_lines
from redshank.schema.errors import FileError, RedshankError
from redshank.schema.tables import Batch
from redshank.schema.wording import counted, printable
from redshank.sources.live.privileges.dropping import give_up_root
from redshank.store.private import private_folder

_log = logging.getLogger(__name__)
_TURN_SECONDS = 0.05
_GRACE_SECONDS = 5  # for the broker, once we are told to stop


@dataclass(frozen=True, kw_only=True)
class SensorOptions:
    broker: str | None = None
    credential: Path | None = None
    name: str | None = None
    spool: Path | None = None
    spool_limit: float = 1000  # megabytes
    details: bool = False
    ipfix: str | None = None
    user: str | None = None


def sense(run: LiveRun, options: SensorOptions) -> None:
    """Until the input ends and the broker has it all, or `run.stop` is set."""
    run.takes_calls, run.wants_requests = True, options.details
    batches = run.batches(options.details)
    with _exporting(options.ipfix, run) as export:
        if options.ipfix and not (options.broker or options.credential):
            _export_alone(run, batches, export, options)
        else:
            _send(run, batches, export, options)
    _log.info("%s", "\n".join(summary_lines(run.ledger)))


@contextmanager
def _exporting(address: str | None, run: LiveRun) -> Iterator[Callable[[Batch], None]]:
    if address is None:
        yield lambda batch: None
        return
    with closing(IpfixExporter(address)) as exporter:
        yield lambda batch: exporter.send(batch["flows"]) if "flows" in batch else None
    run.ledger.losses += Counter({"IPFIX records could not be sent": exporter.lost})
    run.ledger.note(f"{counted(exporter.records, 'IPFIX record')} went to {address}")


def _export_alone(
    run: LiveRun, batches: Iterator[Batch], export: Callable[[Batch], None], options: SensorOptions
) -> None:
    user = _open_socket(run, options.user, [])
    if not run.source.is_socket:
        run.open()
    _log.info("%s", printable(f"Sending {run.feed.name} to {options.ipfix} as IPFIX{user}"))
    for batch in batches:
        export(batch)


def _send(run: LiveRun, batches: Iterator[Batch], export: Callable[[Batch], None], options: SensorOptions) -> None:
    from redshank.pipeline.cluster.sensor.courier import Courier

    access = find_access(options.broker, options.credential)
    name = _name_of(options.name, access)
    folder = _spool_folder(options.spool, name)
    user = _open_socket(run, options.user, [folder])
    with closing(Spool(folder, round(options.spool_limit * 1e6))) as spool:
        saved = Bookmark(**spool.recall("bookmark") or {})
        if not run.source.is_socket:
            run.open(saved.position if saved.source == str(run.source) else None)
        collector = Collector(run, spool, saved, export)
        courier = Courier(access, name, spool, collector, run.stop)
        _log.info("%s", printable(f"Sending {collector.source} to {access.url} as {name}{user}, spooling in {folder}"))
        courier.thread.start()
        try:
            collector.collect(batches)
        finally:
            courier.is_last = True
            _wait_while(courier.thread.is_alive, run)
        if courier.error:
            raise courier.error
        _sum_up(run, collector, spool, courier.sent_bytes)


def _open_socket(run: LiveRun, user: str | None, owned: list[Path]) -> str:
    """As in `watch`, it stays root without a socket unless it is told otherwise. Returns words for who we are now."""
    if run.source.is_socket:
        run.open()
    needed = [Path(run.source.place)] if run.source.kind == "follow" else []
    became = give_up_root(user, owned, needed) if run.source.is_socket or user else None
    return f", as the user {became}" if became else ""


def _name_of(name: str | None, access: Access) -> str:
    if name and access.name and name != access.name:
        raise RedshankError(f"the broker would refuse the name {name!r}: this credential is for {access.name!r}")
    return checked_name(name or access.name or socket.gethostname().partition(".")[0])


def _spool_folder(chosen: Path | None, name: str) -> Path:
    """One of its own within the chosen one, since all that it holds is handed to the user that we become."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    folder = (chosen or state / "redshank") / f"sensor-{name}"
    try:
        return private_folder(folder.absolute())
    except OSError as error:
        raise FileError(folder, f"{error.strerror}; choose another folder with --spool") from None


def _wait_while(is_busy: Callable[[], bool], run: LiveRun) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while is_busy() and time.monotonic() < deadline:
        time.sleep(_TURN_SECONDS)
        if not run.stop.is_set():
            deadline = time.monotonic() + _GRACE_SECONDS


def _sum_up(run: LiveRun, collector: Collector, spool: Spool, sent_bytes: int) -> None:
    ledger = run.ledger
    ledger.losses += Counter({"rows were dropped from the full spool": spool.lost_rows})
    if late := collector.heartbeat().late_rows:
        ledger.note(f"{counted(late, 'row')} came later than the watermark had promised")
    if collector.repeated_rows:
        ledger.note(f"{counted(collector.repeated_rows, 'row')} had been taken before, by the spool's record")
    if spool.rows:
        ledger.note(f"the spool keeps {counted(spool.rows, 'row')} for the next start")
    ledger.note(f"the broker took {counted(sent_bytes, 'byte')}")
