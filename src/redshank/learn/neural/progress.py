"""Progress on standard error, once training proves to be long: a bar on a terminal, and else a line now and then."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

_QUIET_SECONDS, _BAR_SECONDS, _LINE_SECONDS = 1, 0.2, 10


@contextmanager
def showing_steps(stage: str, epochs: int, steps: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each of an epoch's `steps`."""
    on_terminal, counter = sys.stderr.isatty(), itertools.count()
    bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    task = bar.add_task("", total=epochs * steps)
    due = time.monotonic() + (_QUIET_SECONDS if on_terminal else _LINE_SECONDS)

    def tick() -> None:
        nonlocal due
        done = next(counter)
        if time.monotonic() < due:
            return
        due = time.monotonic() + (_BAR_SECONDS if on_terminal else _LINE_SECONDS)
        text = f"{stage}: epoch {done // steps + 1:,} of at most {epochs:,}"
        if on_terminal:
            bar.start()
            bar.update(task, description=text, completed=done, refresh=True)
        else:
            print(f"{text} ({done / (epochs * steps):.0%})", file=sys.stderr)

    try:
        yield tick
    finally:
        if bar.live.is_started:
            bar.stop()
