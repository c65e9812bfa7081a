"""Ways to hide any attack. Each takes its scene and gives another, with the same `attacks` as before.

They work on *steps*. A step is one conversation of the attacker's, with the look-up that came just before it.
"""

import re
from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from .addresses import as_numbers, is_private, mac_of, public_ipv4
from .conversations import UDP
from .office import LOOKUP_SECONDS, Office
from .simulation import Scene
from .table import Array, Table, take, unfold

_END_OF_DOMAIN = re.compile(rb"[a-z]{3}(?=[.\x07]example|[.\x04]test)")
_LARGEST_COPY = 5000  # bytes in a request; more would fill the disk, and no table
_PRIVATE_NETWORK = 10 << 24


def step_times(scene: Scene) -> Array:
    table, step = _in_steps(scene)
    return table["start"][np.unique(step, return_index=True)[1]]


def paced(office: Office, scene: Scene, seconds: float | None = None, jitter: float = 0.3) -> Scene:
    """Steps so many `seconds` apart, or as far as before, give or take the share `jitter`, until the office closes."""
    (table, step), before = _in_steps(scene), step_times(scene)
    after = office.paced(before[0], 1 / (seconds or np.diff(before).mean()), len(before), jitter)
    table["start"] += (after - before)[step]
    return replace(scene, conversations=take(table, after[step] < office.seconds))


def from_neighbours(scene: Scene, count: int) -> Scene:
    """The steps are dealt out in turn to the attacker and the addresses that follow its own."""
    table, step = _in_steps(scene)
    return replace(scene, conversations=_from(table, table["client"][0] + step % count))


def from_anywhere(office: Office, scene: Scene, count: int) -> Scene:
    """The steps are dealt out in turn to unrelated addresses, on the attacker's side of the gateway."""
    table, step = _in_steps(scene)
    return replace(scene, conversations=_from(table, _like(office, table["client"][0], count)[step % count]))


def at_many_targets(office: Office, scene: Scene, count: int) -> Scene:
    """The steps are dealt out in turn to unrelated addresses and domains."""
    table, step = _in_steps(scene)
    return replace(scene, conversations=_at(office, table, step % count))


def fragmented(scene: Scene, size: int) -> Scene:
    """The headers and first payloads that the attacker sends over IPv4 are cut into fragments of `size` bytes."""
    table = scene.conversations
    return replace(scene, conversations=table | {"fragment_bytes": np.where(is_attackers(table), size, 0)})


def copycats(office: Office, scene: Scene, copies: int, steps: int, sources: int) -> Scene:
    """Outsiders who repeat the attack's first `steps` at other targets and at once, all the while that it lasts."""
    (table, step), times = _in_steps(scene), step_times(scene)
    rows = np.flatnonzero((step < steps) & is_attackers(table))
    copy, position = unfold(np.full(copies, len(rows)))
    table, span = take(table, rows[position]), times[-1] - times[0]
    table["request_bytes"] = np.minimum(table["request_bytes"], _LARGEST_COPY)
    table["start"] = times[0] + span * (copy + (table["start"] - times[0]) / span) / copies
    return Scene(_from(_at(office, table, copy), public_ipv4(office.rng, sources)[copy % sources]))


def is_attackers(table: Table) -> Array:
    """Which conversations the attacker opens. The rest are what the resolver passes on."""
    own: Array = table["client"] != as_numbers(Office.resolver)
    return own


def _is_lookup(table: Table) -> Array:
    lookup: Array = (table["proto"] == UDP) & (table["server_port"] == 53)
    return lookup


def _in_steps(scene: Scene) -> tuple[Table, Array]:
    """A copy of the conversations in order of time, and the number of each one's step."""
    table = take(scene.conversations, np.argsort(scene.conversations["start"], kind="stable"))
    lookup = _is_lookup(table)
    is_visit = ~lookup & np.append(False, lookup[:-1] & (np.diff(table["start"]) < 2 * LOOKUP_SECONDS))
    return table, np.cumsum(is_attackers(table) & ~is_visit) - 1


def _like(office: Office, address: int, count: int) -> Array:
    public = public_ipv4(office.rng, count)
    return _PRIVATE_NETWORK | public & 0xFF_FFFF if is_private(np.asarray(address)) else public


def _from(table: Table, sources: Array) -> Table:
    """One who poses as another host keeps that address, and changes only its MAC address."""
    own, is_posing = is_attackers(table), table["client_mac"] != mac_of(table["client"])
    macs = np.where(is_posing, table["client_mac"] + sources - sources[0], mac_of(sources))
    clients = np.where(own & ~is_posing, sources, table["client"])
    return table | {"client": clients, "client_mac": np.where(own, macs, table["client_mac"])}


def _at(office: Office, table: Table, numbers: Array) -> Table:
    """Conversations with one server and one number get the same new server. Look-ups keep theirs."""
    stays = _is_lookup(table)
    moved = table["server"][np.argmin(stays)] ^ _like(office, table["server"][np.argmin(stays)], numbers.max() + 1)
    servers = np.where(stays, table["server"], table["server"] ^ moved[numbers] & ~0xFF)
    renamed = {
        side: np.array([*map(_renamed, table[side], numbers.tolist())], object) for side in ("request", "response")
    }
    return table | renamed | {"server": servers, "reporter": servers}


def _renamed(message: bytes, number: int) -> bytes:
    """Names keep their length, so every length field stays true."""
    if not message:
        return message
    return _END_OF_DOMAIN.sub(
        "".join(ascii_lowercase[number // 26**place % 26] for place in range(3)).encode(), message
    )
