"""Gives Suricata the packets that we read: unpacked, merged by time and within the times asked for."""

import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from itertools import islice
from threading import Event
from typing import IO, cast

import numpy as np
import polars as pl

from redshank.detect.home import HomeNetwork
from redshank.detect.outcomes import with_outcomes
from redshank.detect.rules.suricata.process import Suricata, running
from redshank.packets.capture import Frames
from redshank.packets.decoder import decode
from redshank.packets.meter import Meter
from redshank.schema.addresses import PRIVATE, Network, within
from redshank.schema.errors import RedshankError
from redshank.schema.ledger import Ledger
from redshank.schema.span import Span
from redshank.sources.inputs import Input
from redshank.sources.pcap import read_frames
from redshank.sources.pcap_records import pcap_header, pcap_records
from redshank.sources.reading import Reading

_OFFLINE = ("-k", "none", "-r", "/dev/stdin")
_SAMPLE_BATCHES = 16
_MOST_LINK_TYPES = 8
_ENOUGH_PAIRS = 20  # of hosts
_POLL_SECONDS = 0.02


def home_of(captures: Sequence[Input], reading: Reading) -> tuple[Network, ...]:
    """As given, or as the first packets suggest, since Suricata must know before it starts. Empty for no telling.

    Where the traffic is all between public addresses, a few flows cannot say which side is home.
    """
    home = HomeNetwork(reading.settings.home_networks)
    if home.given:
        return home.given
    inputs, settings = _afresh(captures, Event()), reading.settings.meter
    frames = islice(read_frames(inputs, reading.span), _SAMPLE_BATCHES)
    batches = Meter(settings, Ledger(), False).run(decode(frames, [each.account for each in inputs], settings))
    flows = [with_outcomes(batch["flows"]) for batch in batches if len(batch.get("flows", ()))]
    if not flows:
        return ()
    sample = pl.concat(flows).filter(~pl.col("to_group"))
    home.observe(sample)
    is_private = within(pl.col("src_ip"), PRIVATE) | within(pl.col("dst_ip"), PRIVATE)
    if sample.select(is_private.any()).item() and not home.public:
        return PRIVATE
    return home.networks if home.public and sample.n_unique(["src_ip", "dst_ip"]) >= _ENOUGH_PAIRS else ()


class Feeder:
    """Feeds on a thread of its own. A pcap stream has one link type, so each that occurs gets its own Suricata."""

    def __init__(self, rules: Sequence[Input], home: Sequence[Network], captures: Sequence[Input], span: Span) -> None:
        self._rules, self._home = rules, home
        self._stop, self._stack = Event(), ExitStack()
        self._by_link: dict[int, Suricata] = {}
        pool = ThreadPoolExecutor(1)
        self._feeding = pool.submit(self._feed, read_frames(_afresh(captures, self._stop), span))
        pool.shutdown(wait=False)

    def done(self) -> bool:
        return self._feeding.done()

    def finish(self) -> list[Suricata]:
        """End whatever still runs. What it has logged stays until `close`."""
        self._end()
        self._feeding.result()
        return list(self._by_link.values())

    def close(self) -> None:
        self._end()
        self._stack.close()

    def _end(self) -> None:
        self._stop.set()
        while not self._feeding.done():
            for suricata in list(self._by_link.values()):
                suricata.child.kill()  # it flushes every alert as it is raised
            wait([self._feeding], _POLL_SECONDS)

    def _feed(self, batches: Iterator[Frames]) -> None:
        for data, frames in batches:
            if self._stop.is_set():
                break
            for link in np.unique(frames["link"]).tolist():
                with suppress(BrokenPipeError):  # its status and its log will say why it left
                    self._pipe(link).writelines(pcap_records(Frames(data, frames[frames["link"] == link])))
        for link, suricata in self._by_link.items():
            with suppress(BrokenPipeError):
                self._pipe(link).close()
            suricata.child.wait()

    def _pipe(self, link: int) -> IO[bytes]:
        is_new = link not in self._by_link
        if is_new and len(self._by_link) == _MOST_LINK_TYPES:
            raise RedshankError(f"Suricata rules are run on at most {_MOST_LINK_TYPES} link types; these have more")
        if is_new:
            self._by_link[link] = self._stack.enter_context(running(self._rules, self._home, _OFFLINE, subprocess.PIPE))
        pipe = cast(IO[bytes], self._by_link[link].child.stdin)
        if is_new:
            pipe.write(pcap_header(link))
        return pipe


def _afresh(captures: Sequence[Input], stop: Event) -> list[Input]:
    """So that the run's accounts count each packet once."""
    return [Input(source.account.name, stop) for source in captures]
