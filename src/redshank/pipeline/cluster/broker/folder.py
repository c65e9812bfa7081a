"""The broker's folder: its configuration, its certificate authority, and the credentials that it has issued."""

import json
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from redshank.pipeline.cluster.broker.access import credential_opening, place_of
from redshank.pipeline.cluster.broker.certificates import Holder, issue, new_authority
from redshank.pipeline.cluster.broker.configuration import (
    ACCOUNTS,
    AUTHORITY,
    ENGINE,
    SERVER,
    accounts_text,
    server_text,
)
from redshank.pipeline.cluster.broker.subjects import checked_name
from redshank.schema.errors import FileError, UsageError
from redshank.schema.places import is_loopback
from redshank.store.private import locked, private_folder, writing_durably

CONFIGURATION = "nats.conf"
_REGISTER, _AUTHORITY_KEY, _VERSION = "register.json", "ca.key", 1
_HOST = re.compile(r"[A-Za-z0-9._:-]{1,253}")


@dataclass
class _Register:
    broker: str
    disk_bytes: int
    identities: dict[str, str] = field(default_factory=dict)  # random, so a name given out again revives nothing
    version: int = _VERSION


def create(folder: Path, addresses: Sequence[str], sensors: Sequence[str], disk_bytes: int) -> list[Path]:
    """Credentials name the first address. Returns their files."""
    places, names = [place_of(address) for address in addresses], [ENGINE, *_checked(sensors, [ENGINE])]
    hosts = [place.host for place in places]
    if not all(_HOST.fullmatch(host) and host not in ("0.0.0.0", "::") for host in hosts):
        raise UsageError("give as --address the name or address by which sensors reach this machine")
    listening = hosts[0] if all(map(is_loopback, hosts)) else "0.0.0.0"
    with _working_in(folder, may_create=True):
        if any(folder.iterdir()):
            raise FileError(folder, "it is not empty; to add a sensor, use `redshank broker add`")
        authority = new_authority()
        server = issue(authority, "Redshank broker", [*hosts, "localhost", "127.0.0.1"], is_server=True)
        _write(folder / _AUTHORITY_KEY, authority.private)
        _write(folder / AUTHORITY, authority.public)
        _write(folder / SERVER, server.private)
        _write(folder / CONFIGURATION, server_text(folder.resolve(), listening, places[0].port, disk_bytes))
        return _enrol(folder, _Register(str(places[0]), disk_bytes), names)


def add(folder: Path, names: Sequence[str]) -> list[Path]:
    with _working_in(folder):
        register = _read_register(folder)
        return _enrol(folder, register, _checked(names, list(register.identities)))


def revoke(folder: Path, names: Sequence[str]) -> None:
    with _working_in(folder):
        register = _read_register(folder)
        if unknown := set(names) - register.identities.keys():
            raise UsageError(
                f"there is no credential for {unknown.pop()!r}, only for: {', '.join(register.identities)}"
            )
        register.identities = {name: each for name, each in register.identities.items() if name not in names}
        _save(folder, register)
        for name in names:
            _credential(folder, name).unlink(missing_ok=True)


def _checked(names: Sequence[str], taken: list[str]) -> Sequence[str]:
    for name in names:
        if checked_name(name).lower() in map(str.lower, taken):
            raise UsageError(f"the name {name!r} is taken; to replace a credential, revoke it first")
        taken.append(name)
    return names


def _enrol(folder: Path, register: _Register, names: Sequence[str]) -> list[Path]:
    authority = Holder.parse((folder / _AUTHORITY_KEY).read_bytes())
    for name in names:
        identity = register.identities[name] = f"{secrets.token_hex(12)}.redshank.invalid"
        pem = issue(authority, name, [identity]).private + authority.public
        _write(_credential(folder, name), credential_opening(name, register.broker) + pem)
    _save(folder, register)
    return [_credential(folder, name) for name in names]


def _credential(folder: Path, name: str) -> Path:
    return folder / "credentials" / f"{name}.pem"


def _save(folder: Path, register: _Register) -> None:
    _write(folder / ACCOUNTS, accounts_text(register.identities, register.disk_bytes))
    _write(folder / _REGISTER, json.dumps(vars(register), indent=2))


def _read_register(folder: Path) -> _Register:
    register = _Register(**json.loads((folder / _REGISTER).read_text()))
    if register.version != _VERSION:
        raise FileError(folder, "another version of Redshank wrote it")
    return register


def _write(path: Path, text: str) -> None:
    """For the folder's owner, so that a broker which is not root can read what sudo wrote."""
    with writing_durably(path) as stream:
        stream.write(text.encode())
    if os.geteuid() == 0:
        owner = path.parent.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


@contextmanager
def _working_in(folder: Path, may_create: bool = False) -> Iterator[None]:
    try:
        if not (may_create or (folder / _REGISTER).exists()):
            raise FileError(folder, "`redshank broker init` did not write this folder")
        with locked(private_folder(folder)):
            yield
    except OSError as error:
        raise FileError(error.filename or folder, error.strerror or str(error)) from None
    except (ValueError, TypeError) as error:
        raise (
            error if isinstance(error, UsageError) else FileError(folder, f"a file in it is damaged ({error})")
        ) from None
