"""The unprivileged end of the pipe to `gatekeeper`."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress

from redshank.respond.blocking import gatekeeper
from redshank.schema.errors import RedshankError
from redshank.schema.settings import BlockingSettings
from redshank.store.private import file_name_of

_EXIT_SECONDS = 5


class Firewall:
    """Make it while the process is still privileged. Each origin has a table of its own."""

    def __init__(self, settings: BlockingSettings, origin: str) -> None:
        limits = [settings.action, str(settings.max_blocks), str(settings.seconds)]
        self._child = subprocess.Popen(
            [sys.executable, "-IS", gatekeeper.__file__, tool("nft"), f"redshank_{file_name_of(origin)}", *limits],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            start_new_session=True,  # out of the reach of Ctrl-C
        )
        try:
            self.hold({})
        except RedshankError as error:
            self.close()
            raise RedshankError(f'{error}; mode = "on" needs root or CAP_NET_ADMIN, and "dry-run" does not') from None

    def hold(self, seconds: Mapping[str, int]) -> None:
        """Block exactly these addresses, each for so long."""
        assert self._child.stdin
        assert self._child.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(seconds), file=self._child.stdin, flush=True)
        if (answer := self._child.stdout.readline()) != "\n":
            raise RedshankError(f"nftables: {answer.strip() or 'the process that holds the privilege has ended'}")

    def close(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._child.communicate(timeout=_EXIT_SECONDS)


def tool(name: str) -> str:
    if path := shutil.which(name, path=f"/usr/sbin:/sbin:{os.environ.get('PATH', '')}"):
        return path
    raise RedshankError(f"blocking needs the program {name!r}; install nftables and iproute2")
