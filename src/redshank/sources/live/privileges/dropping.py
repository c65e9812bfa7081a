"""Chooses the user, hands our folders over, and becomes that user."""

import os
import pwd
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

from redshank.schema.errors import RedshankError, UsageError
from redshank.sources.live.privileges.kernels import hold_kernels
from redshank.sources.live.privileges.reaching import keep_within_reach
from redshank.sources.live.system import call

_KEEP_CAPABILITIES, _NO_NEW_PRIVILEGES = 8, 38
_CAPABILITY_VERSION = 0x20080522


def give_up_root(user: str | None = None, owned: Sequence[Path] = (), needed: Sequence[Path] = ()) -> str | None:
    """Become `user`, or else the owner of `owned`, the one who ran sudo, or nobody. Returns who, or None if no change.

    What root owns within the `owned` folders, which must be Redshank's alone, is handed over. Those, the `needed` paths
    and Python itself stay within reach beneath closed folders such as /root. The user "root" stays root.
    """
    if os.geteuid() != 0:
        if user and _account(user).pw_uid != os.geteuid():
            raise UsageError(f"only root can change to the user {user}")
        return None
    owners = {folder: str(uid) for folder in owned if folder.exists() and (uid := folder.stat().st_uid)}
    invoker = os.environ.get("SUDO_UID", "0")
    account = _account(user or next(iter(owners.values()), invoker if invoker != "0" else "nobody"))
    if account.pw_uid == 0:
        return None
    for folder, owner in owners.items():
        if int(owner) != account.pw_uid:
            name = _account(owner).pw_name
            raise UsageError(f"{folder} belongs to {name}; name that user, or chown it to {account.pw_name}")
    groups = os.getgrouplist(account.pw_name, account.pw_gid)
    hold_kernels()
    try:
        for folder in owned:
            _hand_over(folder, account)
        code = [Path(each) for each in (sys.prefix, sys.base_prefix, *sys.path) if each and Path(each) != Path.cwd()]
        keep_within_reach([*owned, *needed, *code, Path(__file__).parents[3]], account.pw_uid, groups)
        _become(account, groups)
    except OSError as error:
        advice = "name another user, or root to stay root"
        raise RedshankError(f"cannot give up root for {account.pw_name} ({error}); {advice}") from None
    os.environ.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
    return account.pw_name


def _account(user: str) -> pwd.struct_passwd:
    """A number need have no name, as in a container."""
    try:
        return pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, ValueError):
        if user.isdecimal() and int(user) < (1 << 32) - 1:
            return pwd.struct_passwd((user, "", int(user), int(user), "", "/", ""))
        raise UsageError(f"there is no user called {user!r}") from None


def _hand_over(folder: Path, account: pwd.struct_passwd) -> None:
    """No link is followed, as the user may have left one here that leads to a file of root's."""
    for _, _, names, descriptor in os.fwalk(folder.resolve()):
        for name in [".", *names]:
            status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
            if status.st_uid == 0 and (name == "." or status.st_nlink == 1):
                os.chown(name, account.pw_uid, account.pw_gid, dir_fd=descriptor, follow_symlinks=False)


def _become(account: pwd.struct_passwd, groups: list[int]) -> None:
    """The C library changes every thread, and the kernel then takes their capabilities."""
    is_linux = sys.platform == "linux"
    if is_linux:
        call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        call("prctl", _KEEP_CAPABILITIES, 0, 0, 0, 0)
    os.setgroups(groups)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    if is_linux:
        call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))
