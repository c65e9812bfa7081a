"""The connection to a Dask scheduler: checking it, starting tasks, and putting its failures into words."""

import asyncio
import logging
import pickle
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, Future, KilledWorker, Security
from distributed.comm.core import CommClosedError

from redshank import __version__
from redshank.pipeline.workers import ClusterError, Outcome, Shared, Workers
from redshank.schema.errors import UsageError
from redshank.schema.places import is_loopback

_CONNECT_SECONDS, _JOIN_SECONDS, _REJOIN_SECONDS, _POLL_SECONDS = 3, 3, 60, 0.5


class InterruptedWaitError(Exception):
    pass


class Cluster(Workers):
    def __init__(self, client: Client, address: str) -> None:
        self._client: Any = client
        self.address = address
        self._shared: tuple[object, Future[Any]] | None = None
        self.workers = self._await_workers(_JOIN_SECONDS)
        self.width = sum(self.workers.values())
        self._require_same_version()

    def start(self, job: Callable[[Shared], Outcome], shared: Shared) -> Callable[[], Outcome]:
        if self._shared is None or self._shared[0] is not shared:
            # Not scattered: what the scheduler keeps as a task's argument outlives any worker.
            self._shared = shared, self.submit(pickle.loads, pickle.dumps(shared, pickle.HIGHEST_PROTOCOL))
        return partial(self.result, self.submit(job, self._shared[1]))

    def submit(self, task: Callable[..., Any], *given: Any, priority: int = 0) -> Future[Any]:
        """No worker is named: Dask never gives such a task to a restarted worker, once there has been none at all."""
        future: Future[Any] = self._client.submit(task, *given, pure=False, priority=priority)
        return future

    def result(self, future: Future[Any], stop: Event | None = None) -> Any:
        return self._wait(lambda: future, stop)

    def on_each_worker(
        self, task: Callable[..., Any], *given: Any, among: list[str] | None = None, stop: Event | None = None
    ) -> dict[str, Any]:
        """By address, what it returned or raised. A worker hears nothing else meanwhile, unless it is a coroutine."""
        return dict(self._wait(lambda: self._client.run(task, *given, workers=among, on_error="return"), stop))

    def failure(self, cause: str) -> ClusterError:
        return ClusterError(f"{self.address}: {cause}")

    def _wait(self, ask: Callable[[], Awaitable[Any]], stop: Event | None) -> Any:
        """Dask's own time-outs would also cut off the transfer of a result, so a large one would never arrive."""

        async def answer() -> Any:
            return await ask()

        pending = asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)
        try:
            while not (stop and stop.is_set()):
                if wait([pending], _POLL_SECONDS).done:
                    return pending.result()
                self.workers = self._await_workers(_REJOIN_SECONDS, stop)
        except KilledWorker:
            raise self.failure("a task killed each worker that tried it, perhaps for want of memory") from None
        except (CancelledError, CommClosedError, ConnectionError):
            raise self.failure("the connection to the scheduler was lost") from None
        finally:
            pending.cancel()
        raise InterruptedWaitError

    def _await_workers(self, seconds: float, stop: Event | None = None) -> dict[str, int]:
        """The threads of each, by address."""
        deadline = time.monotonic() + seconds
        while not any(map(_can_work, (workers := self._ask_about_workers()).values())):
            if stop and stop.is_set():
                raise InterruptedWaitError
            if time.monotonic() > deadline:
                if workers:
                    raise self.failure("every worker has paused for want of memory; raise their --memory-limit")
                raise self.failure(f"the scheduler has no workers; start one with: dask worker {self.address}")
            time.sleep(0.1)
        return {address: workers[address]["nthreads"] for address in sorted(workers)}

    def _ask_about_workers(self) -> dict[str, Any]:
        """`scheduler_info` would answer from its memory once the scheduler is gone."""
        if self._client.status != "running":
            raise CommClosedError
        return dict(self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"])

    def _require_same_version(self) -> None:
        """Asked through the standard library, which is there even where Redshank is not."""
        found = {f"the worker {name}": each for name, each in self.on_each_worker(version, "redshank").items()}
        try:
            found["the scheduler"] = self._client.run_on_scheduler(version, "redshank")
        except ImportError as error:
            found["the scheduler"] = error
        for name, theirs in found.items():
            if theirs != __version__ and not isinstance(theirs, OSError):  # a worker that has just left
                has = f"Redshank {theirs}" if isinstance(theirs, str) else "no Redshank"
                raise self.failure(f"{name} has {has}, and needs the same as this machine, {__version__}")


def _can_work(worker: Mapping[str, Any]) -> bool:
    """One that is short of memory ends the task in hand, and then takes no other until it has more."""
    return worker["status"] != "paused" or bool(worker["metrics"].get("task_counts", {}).get("executing"))


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    address = checked_address(address)
    for name in ("distributed", "distributed.client"):  # their failures reach us as exceptions too
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    client = _connect(address)
    try:
        yield Cluster(client, address)
    finally:
        with suppress(TimeoutError):
            client.close(_CONNECT_SECONDS)  # type: ignore[no-untyped-call]


def checked_address(address: str) -> str:
    """Whoever can speak on a Dask connection can run code at both its ends."""
    full = address if "://" in address else f"tcp://{address}"
    try:
        parts = urlsplit(full)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port and parts.scheme in ("tcp", "tls")) or "@" in full or full != f"{parts[0]}://{parts[1]}":
        raise UsageError(f"--cluster takes an address such as tls://HOST:8786 or tcp://127.0.0.1:8786, not {address!r}")
    if parts.scheme == "tcp" and not is_loopback(host):
        raise UsageError(f"{address}: Dask runs whatever code it is sent, so use tls:// anywhere but on loopback")
    return full


def _connect(address: str) -> Client:
    security: Any = Security(require_encryption=True) if address.startswith("tls") else Security()  # type: ignore[no-untyped-call]
    if address.startswith("tls") and not (security.tls_ca_file and security.tls_client_cert):
        raise UsageError(f"{address}: set distributed.comm.tls.ca-file and .client.cert in Dask's configuration")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, security=security, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, RuntimeError) as error:
        cause = str(error.__cause__ or error).rpartition(">: ")[2]
        raise ClusterError(f"{address}: no Dask scheduler could be reached there ({cause or 'no answer'})") from None
