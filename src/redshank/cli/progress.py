"""Progress on standard error, once a run proves to be long: a bar on a terminal, and else a line now and then."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from redshank.schema.ledger import Ledger

_QUIET_SECONDS, _BAR_SECONDS, _LINE_SECONDS = 1, 0.2, 10


@contextmanager
def showing_progress(ledger: Ledger) -> Iterator[None]:
    finished = Event()
    watcher = Thread(target=_draw_bar if sys.stderr.isatty() else _print_lines, args=(ledger, finished), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _status(ledger: Ledger) -> tuple[str, float | None]:
    """What has been read, and its share of the whole if that is known."""
    accounts = list(ledger.accounts)
    size = sum(account.size or 0 for account in accounts)
    is_known = size and all(account.size is not None for account in accounts)
    text = f"{sum(account.read for account in accounts):,} records, {ledger.flows:,} flows"
    return text, sum(account.position for account in accounts) / size if is_known else None


def _print_lines(ledger: Ledger, finished: Event) -> None:
    while not finished.wait(_LINE_SECONDS):
        text, share = _status(ledger)
        if ledger.flows:
            print(f"So far: {text}" + (f" ({share:.0%})" if share else ""), file=sys.stderr)


def _draw_bar(ledger: Ledger, finished: Event) -> None:
    while not any(account.read for account in ledger.accounts) and not finished.wait(_BAR_SECONDS):
        continue
    if finished.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        while not finished.wait(_BAR_SECONDS):
            text, share = _status(ledger)
            bar.update(task, description=text, total=1 if share else None, completed=share, refresh=True)
