"""The audit log of a simulated web server, in auditd's own format."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from redshank.sources.calls.auditd import call_numbers

from .simulation import EPOCH, PlantedAttack

_REQUESTS = (
    "epoll_wait accept4 epoll_ctl read openat fstat writev sendfile write close close",
    "epoll_wait read openat fstat writev sendfile write close",
    "epoll_wait accept4 epoll_ctl read newfstatat writev write close",
)
_BACK_DOOR = "read mmap mprotect socket connect dup2 dup2 dup2"
_SHELL = "execve brk mmap openat fstat mmap close getuid rt_sigaction read"
_REQUESTS_A_DAY = 2500
_WORKERS, _SERVER, _NOBODY = 4, "/usr/sbin/nginx", 4_294_967_295


def record(seconds: float, serial: int, call: str, exe: str, pid: int, node: str = "", auid: int = _NOBODY) -> str:
    """One event, so many seconds after `EPOCH`."""
    stamp = f"msg=audit({EPOCH.timestamp() + seconds:.3f}:{serial}):"
    prefix, name = f"node={node} " if node else "", exe.rpartition("/")[2]
    return (
        f"{prefix}type=SYSCALL {stamp} arch=c000003e syscall={_numbers()[call]} success=yes exit=0 a0=3 "
        f"a1=7ffd5c1e2a40 a2=400 a3=0 items=0 ppid=1 pid={pid} auid={auid} uid=33 gid=33 euid=33 suid=33 fsuid=33 "
        f'egid=33 sgid=33 fsgid=33 tty=(none) ses={_NOBODY} comm="{name[:15]}" exe="{exe}" key=(null)\n'
        f"{prefix}type=PROCTITLE {stamp} proctitle={name.encode().hex().upper()}\n"
    )


def server_log(node: str, seconds: float, requests: int, taken_at: float | None = None, seed: int = 1) -> Iterator[str]:
    """Workers serve requests all along. At `taken_at` one of them connects out and becomes a shell."""
    rng = np.random.default_rng(seed)
    deeds: list[tuple[float, int, Sequence[tuple[str, str]]]] = [
        (float(time), 900 + int(rng.integers(_WORKERS)), _made_by(_SERVER, _REQUESTS[rng.integers(len(_REQUESTS))]))
        for time in rng.uniform(0, seconds, requests)
    ]
    if taken_at is not None:
        deeds.append((taken_at, 900 + _WORKERS, _made_by(_SERVER, _BACK_DOOR) + _made_by("/usr/bin/dash", _SHELL)))
    calls = ((time, pid, call, exe) for time, pid, steps in sorted(deeds) for call, exe in steps)
    for serial, (time, pid, call, exe) in enumerate(calls, 1):
        yield record(time, serial, call, exe, pid, node)


def victim_log(attacks: Sequence[PlantedAttack], seconds: float, seed: int) -> Iterator[str]:
    """Of the server in `story.intrusion`, which is taken over just after its password is guessed."""
    entry = next(each for each in attacks if each.kind == "password_guessing")
    return server_log(entry.targets[0], seconds, _REQUESTS_A_DAY, entry.end_seconds + 20, seed)


def _made_by(exe: str, calls: str) -> list[tuple[str, str]]:
    return [(call, exe) for call in calls.split()]


@cache
def _numbers() -> dict[str, int]:
    return dict(call_numbers().select("name", "x86_64").iter_rows())
