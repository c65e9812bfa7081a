"""Puts a watch together, in the order that lets it give up root before it reads anything, and takes it apart."""

import logging
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from redshank.detect.engine import Engine
from redshank.pipeline.analysis import set_up
from redshank.pipeline.cluster.broker.access import Access
from redshank.pipeline.watching.case import Case
from redshank.pipeline.watching.filer import Filer
from redshank.pipeline.watching.live_run import LiveRun
from redshank.pipeline.watching.metrics import MetricsServer
from redshank.pipeline.watching.printer import Printer
from redshank.pipeline.watching.publisher import Publisher
from redshank.pipeline.watching.reader import Reader
from redshank.pipeline.watching.responder import Responder
from redshank.pipeline.watching.saving.checkpoints import Checkpoints, Snapshot
from redshank.pipeline.watching.service import Service
from redshank.pipeline.watching.troubles import Troubles
from redshank.pipeline.watching.vitals import health_of, whole_ledger
from redshank.pipeline.watching.warming import warm_up
from redshank.respond.flow_files import publish as public_form
from redshank.respond.summary import summary_lines
from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.ledger import Ledger
from redshank.schema.stored import Sensor
from redshank.schema.wording import printable
from redshank.sources.live.privileges.dropping import give_up_root
from redshank.store import Store, open_store
from redshank.store.checkpoints import claiming, taken
from redshank.store.flows.writing import FlowWriter
from redshank.store.private import private_folder
from redshank.store.sensors import find_sensor

if TYPE_CHECKING:
    from redshank.pipeline.cluster.models.following import Subscription

_log = logging.getLogger(__name__)
_TURN_SECONDS = 0.02
_GRACE_SECONDS = 5  # at the end, for an output that is failing


@dataclass(frozen=True, kw_only=True)
class WatchOptions:
    format_name: str = "text"
    store: str | None = None
    name: str | None = None
    user: str | None = None
    metrics: str | None = None
    only: tuple[str, ...] = ()
    model: Path | None = None
    rules: tuple[Path, ...] = ()
    models_from: Access | None = None


def watch(run: LiveRun, options: WatchOptions, loop: Callable[..., Service] = Service) -> None:
    """Until the input ends or `run.stop` is set. Raises if something could not be written by then."""
    with ExitStack() as stack:
        service = _start(run, options, stack, loop)
        error = service.serve()
        unwritten = _finish(service)
    if run.ledger.start or not error:
        _log.info("%s", "\n".join(summary_lines(whole_ledger(service))))
    if error:
        raise error
    if unwritten:
        raise RedshankError("; ".join(unwritten))


def _start(run: LiveRun, options: WatchOptions, stack: ExitStack, loop: Callable[..., Service]) -> Service:
    if options.store is None and (run.settings.output or run.settings.blocking.mode != "off"):
        raise UsageError("the settings ask for outputs or blocking, which keep their records in a store: add --store")
    subscription = _subscribe(options.models_from) if options.models_from else None
    published = subscription.detectors(options.only) if subscription else []
    detectors, batches = set_up(run, options.only, options.model, options.rules, published)
    case, troubles = Case(Engine(detectors, run.settings, run.ledger, run.share), run.settings), Troubles()
    metrics = stack.enter_context(MetricsServer(options.metrics)) if options.metrics else None
    store = None if options.store is None else stack.enter_context(open_store(options.store, run.settings.store))
    origin = _claim(store, options.name, run, stack) if store else ""
    checkpoints = Checkpoints(store, origin, case, options.model, options.rules) if store else None
    responder = stack.enter_context(Responder(run.settings, origin))
    warm_up(case, run, options.only if options.model else (), options.model)
    if run.source.is_socket:
        run.open()
    user = _give_up_root(run, store, options.user)
    saved = checkpoints.restore(case) if checkpoints else Snapshot(None, case.first)
    if not run.source.is_socket:
        run.open(saved.bookmark.position if saved.bookmark.source == str(run.source) else None)
    printer = Printer(options.format_name, saved.told, troubles)
    service = loop(run, case, saved, Reader(run.feed, batches), printer, troubles, responder)
    if subscription and any(each in detectors for each in published):
        stack.enter_context(subscription.following(store, origin))
        service.models = subscription
    if store and checkpoints:
        _keep_in(store, origin, checkpoints, service, stack)
    for line in summary_lines(
        Ledger(notes=run.ledger.notes, unusable_rules=run.ledger.unusable_rules, tables_only=True)
    ):
        _log.info("%s", line)  # about models and rules, which should not wait for the end
    extras = [f"as {user}"] * bool(user) + ["from its checkpoint"] * bool(saved.bookmark.source)
    extras += [f"storing in {store.name}"] if store else []
    extras += [f"metrics at {metrics.start(lambda: health_of(service))}/metrics"] if metrics else []
    _log.info("%s", printable(", ".join([f"Watching {run.source}", *extras])))
    return service


def _subscribe(access: Access) -> "Subscription":
    from redshank.pipeline.cluster.models.following import Subscription

    return Subscription(access)


def _claim(store: Store, name: str | None, run: LiveRun, stack: ExitStack) -> str:
    """The origin. Several machines may share a database, and they know each other only by their heartbeats."""
    machine, is_shared = socket.gethostname(), store.engine.dialect.name != "sqlite"
    origin = name or (f"{machine}: {run.source}" if is_shared else str(run.source))
    stack.enter_context(claiming(store, origin))
    holder = find_sensor(store, origin) if is_shared else None
    if holder and holder.is_alive and holder.health.get("machine") != machine:
        raise taken(store, origin)
    return origin


def _give_up_root(run: LiveRun, store: Store | None, user: str | None) -> str | None:
    """Logs are often for root's eyes only, so without a socket it stays root unless it is told otherwise."""
    if not (run.source.is_socket or user):
        return None
    if store:
        store.prepare_for_another_user()
    needed = [Path(run.source.place)] if run.source.kind == "follow" else []
    needed += [Path(place) for each in run.settings.output if (place := each.file or each.syslog)]
    return give_up_root(user, [private_folder(store.folder)] if store else [], needed)


def _keep_in(store: Store, origin: str, checkpoints: Checkpoints, service: Service, stack: ExitStack) -> None:
    run, troubles, began = service.run, service.troubles, datetime.now(UTC)

    def sensor(is_running: bool) -> Sensor:
        times = {"started_at": began, "seen_at": datetime.now(UTC)}
        health = vars(health_of(service))
        return Sensor(
            origin=origin, kind="watch", source=str(run.source), is_running=is_running, health=health, **times
        )

    stack.enter_context(service.responder.running(store))
    publisher = Publisher(store, origin, run.settings, troubles, sensor, service.responder.notice)
    service.filer = Filer(FlowWriter(store, origin, public_form), checkpoints, publisher, troubles)
    service.filer.thread.start()
    publisher.thread.start()


def _finish(service: Service) -> list[str]:
    """Waits for the outputs while they work, however slowly, and a little for one that fails. Returns what is wrong."""
    threads = [service.filer.thread, service.filer.publisher.thread] if service.filer else []
    if service.filer:
        service.filer.end()
    deadline = time.monotonic() + _GRACE_SECONDS
    while time.monotonic() < deadline:
        is_storing = any(thread.is_alive() for thread in threads)
        if not is_storing and service.printer.catch_up(0):
            break
        if not service.troubles or (service.printer.is_kept_waiting and not service.run.stop.is_set()):
            deadline = time.monotonic() + _GRACE_SECONDS
        time.sleep(_TURN_SECONDS)
    return list(service.troubles)
