"""Has Suricata read the captures while we do, and hands on its alerts."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from threading import Event

from redshank.detect.rules.loading import NothingToMatchError, RuleSet, Unusable
from redshank.detect.rules.suricata.configuration import ALERT_LOG
from redshank.detect.rules.suricata.feeding import Feeder, home_of
from redshank.detect.rules.suricata.process import Suricata, running
from redshank.schema.addresses import PRIVATE, Network
from redshank.schema.errors import FileError
from redshank.schema.ledger import Ledger
from redshank.schema.tables import Batch
from redshank.schema.wording import counted, listed
from redshank.sources import eve
from redshank.sources.formats import is_capture, recognise
from redshank.sources.inputs import Input
from redshank.sources.reading import Reading

_CHECKING = ("-T", "--set", "mpm-algo=ac", "--set", "spm-algo=bm")  # the matchers that are quickest to build
_POLL_SECONDS = 0.02


class SuricataRules(RuleSet):
    noun = "Suricata rule"

    def __init__(self, files: Sequence[Input], unusable: list[Unusable]) -> None:
        self._files = files
        with running(files, PRIVATE, _CHECKING, subprocess.DEVNULL) as suricata:
            status, log = suricata.child.wait(), suricata.log()
            if status and not log.rejected and log.errors[-1:] != ["Loading signatures failed."]:
                raise suricata.failure()
        self.count, self._rejected = log.loaded, set(log.rejected)
        unusable += log.rejected

    def feed(self, batches: Iterator[Batch], inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
        return self._beside(batches, _captures(inputs, reading.ledger), reading)

    def _beside(self, batches: Iterator[Batch], captures: Sequence[Input], reading: Reading) -> Iterator[Batch]:
        """Its alerts come last, so that they meet the same knowledge of the site however fast it was."""
        ledger, stop = reading.ledger, captures[0].stop
        home = home_of(captures, reading)
        with closing(Feeder(self._files, home, captures, reading.span)) as feeder:
            yield from batches
            if not ledger.interrupted:
                stop.clear()  # the end of our own reading set it
            while not feeder.done() and not stop.wait(_POLL_SECONDS):
                yield {}  # so that whoever asked is free to give up
            ledger.interrupted = stop.is_set()
            alerts = 0
            for suricata in feeder.finish():
                self._report(suricata, ledger)
                for batch in _alerts(suricata, reading):
                    alerts += len(batch["alerts"])
                    yield batch
        ledger.note(f"Suricata raised {counted(alerts, 'alert')}, with HOME_NET {_described(home)}")

    def _report(self, suricata: Suricata, ledger: Ledger) -> None:
        if ledger.interrupted:
            return
        if suricata.child.returncode:
            raise suricata.failure()
        log = suricata.log()
        ledger.unusable_rules += [str(each) for each in log.rejected if each not in self._rejected]
        self._rejected.update(log.rejected)
        for error in log.errors[:1]:
            ledger.note(f"Suricata may not have checked every packet, as it said: {error}")


def _captures(inputs: Sequence[Input], ledger: Ledger) -> list[Input]:
    if not inputs:
        raise FileError("--rules", "Suricata rules are not run live; run Suricata itself, and --follow its eve.json")
    captures = list(filter(is_capture, inputs))
    logs = [source.account for source in inputs if source not in captures and recognise(source)]
    if not captures:
        account = (logs or [inputs[0].account])[0]
        kind = f" ({account.format})" if account.format else ""
        raise NothingToMatchError(account.name, f"Suricata rules need packets, and this is no capture{kind}")
    for source in captures:
        if not source.is_file:
            raise FileError(source.account.name, "Suricata rules need a capture read twice; save it to a file first")
    if logs:
        ledger.note(f"Suricata rules need packets, so they were not run on {listed([log.name for log in logs])}")
    return captures


def _alerts(suricata: Suricata, reading: Reading) -> Iterator[Batch]:
    path = suricata.folder / ALERT_LOG
    if not path.exists() or not path.stat().st_size:
        return
    log = Input(path, Event())
    for batch in eve.FORMAT.read([log], replace(reading, ledger=Ledger())):
        if "alerts" in batch:
            yield {"alerts": batch["alerts"]}
    for reason, count in log.account.skipped.items():
        reading.ledger.losses[f"of Suricata's alerts left out ({reason})"] += count


def _described(home: Sequence[Network]) -> str:
    if not set(PRIVATE) <= set(home):
        return listed(home) or "any"
    return listed(["the private ranges", *(network for network in home if network not in PRIVATE)])
