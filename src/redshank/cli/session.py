"""What every command that reads traffic does around its work: guards, Ctrl-C and the summary."""

import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from redshank.pipeline.run import Run
from redshank.respond.summary import summary_lines
from redshank.schema.errors import UsageError
from redshank.schema.settings import Settings
from redshank.sources.inputs import Location

_INTERRUPTED = 130


@contextmanager
def session(inputs: Iterable[Location], settings: Settings, outputs: Iterable[Path | None] = ()) -> Iterator[Run]:
    run, began = Run(inputs, settings), time.perf_counter()
    _refuse_overwriting(run, [path for path in outputs if path])

    def stop(*_: object) -> None:
        run.stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    yield run
    print(*summary_lines(run.ledger, time.perf_counter() - began), sep="\n", file=sys.stderr)
    if run.ledger.interrupted and any(source.is_file for source in run.inputs):
        sys.exit(_INTERRUPTED)  # for a pipe, by contrast, Ctrl-C is the usual way to end


def _refuse_overwriting(run: Run, outputs: list[Path]) -> None:
    taken = {source.path.resolve() for source in run.inputs if source.path}
    for path in outputs:
        if path.resolve() in taken:
            raise UsageError(f"{path}: this run already reads or writes that file")
        taken.add(path.resolve())
