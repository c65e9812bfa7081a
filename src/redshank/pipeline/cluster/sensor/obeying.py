"""Carries out an analyst's wish, and keeps it for the next start."""

import logging

from redshank.pipeline.cluster.sensor.spool import Spool
from redshank.pipeline.watching.live_run import LiveRun
from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.wishes import Wish
from redshank.schema.wording import printable

_log = logging.getLogger(__name__)


class Obedience:
    """Any thread may set `wanted`. The feed's thread calls `obey`."""

    def __init__(self, run: LiveRun, spool: Spool) -> None:
        self._run, self._spool = run, spool
        self.wanted, self.heeded = Wish(**spool.recall("wish") or {}), Wish()
        self.capture_filter, self.refusal = run.source.capture_filter or "", ""
        self._set_filter(spool.recall("filter") or "")  # the last that worked, in case the wish is for a bad one
        self.obey()

    def obey(self) -> None:
        if (wish := self.wanted) == self.heeded:
            return
        if wish.is_paused != self.heeded.is_paused:
            _log.info("Paused from the console" if wish.is_paused else "Resumed from the console")
        if wish.capture_filter != self.heeded.capture_filter:
            self._set_filter(wish.capture_filter)
        self._spool.remember(wish=vars(wish))
        self.heeded = wish

    def _set_filter(self, wished: str) -> None:
        chosen, self.refusal = wished or self._run.source.capture_filter or "", ""
        try:
            if chosen != self.capture_filter:
                if not (set_filter := getattr(self._run.feed, "set_filter", None)):
                    raise UsageError("only a sensor on an interface takes a capture filter")
                set_filter(chosen)
                _log.info("The capture filter is now %r", chosen)
        except RedshankError as error:
            self.refusal = str(error)
            _log.warning("%s", printable(self.refusal))
        else:
            self.capture_filter = chosen
            self._spool.remember(filter=wished)
