import os
import shutil
import subprocess
from pathlib import Path
from threading import Event

import pytest

from redshank.sources.live.system import call

NEW_NETWORK = 0x40000000


@pytest.fixture
def stop():
    yield (event := Event())
    event.set()


@pytest.fixture
def ip():
    """Moves this thread, and all that it starts, to an empty network namespace. Gives `ip` to run there."""
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    with Path("/proc/thread-self/ns/net").open() as outside:
        try:
            call("unshare", NEW_NETWORK)
        except OSError:
            pytest.skip("network namespaces are not allowed here")
        try:
            Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")  # or links would chatter
            yield lambda *lines: subprocess.run(["ip", "-batch", "-"], input="\n".join(lines).encode(), check=True)
        finally:
            call("setns", outside.fileno(), NEW_NETWORK)
