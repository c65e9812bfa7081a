"""The one part of `watch` that stays privileged. It runs as a script, with the standard library alone.

Its limits are fixed by its arguments. Each line of its input is a JSON object from addresses to seconds, which it
makes the whole content of its own nftables table, in one transaction. It answers with an empty line, or with an error.
When its input ends it removes the table. It can be made to do nothing else.
"""

import ipaddress
import json
import signal
import subprocess
import sys
from typing import Any

_FAMILIES = {4: ("ip", "ipv4_addr"), 6: ("ip6", "ipv6_addr")}
_PRIORITY = -10  # before the usual filter chains; a drop is final whatever they say
_LONGEST_LINE = 1 << 20
_WAIT_SECONDS = 20


def elements(line: str, most: int, longest: int) -> dict[int, list[Any]]:
    wanted = json.loads(line)
    if not isinstance(wanted, dict) or len(wanted) > most:
        raise ValueError(f"a request names at most {most} addresses")
    found: dict[int, list[Any]] = {version: [] for version in _FAMILIES}
    for text, seconds in wanted.items():
        address = ipaddress.ip_address(ipaddress.ip_address(text).packed)  # without a zone, which is free text
        if type(seconds) is not int or not 0 < seconds <= longest:
            raise ValueError(f"a block lasts from 1 to {longest} seconds")
        found[address.version].append({"elem": {"val": str(address), "timeout": seconds}})
    return found


def removal(table: str) -> list[Any]:
    """Adding it first makes it no error if it was not there."""
    return [{verb: {"table": {"family": "inet", "name": table}}} for verb in ("add", "delete")]


def creation(table: str, action: str, blocked: dict[int, list[Any]]) -> list[Any]:
    ours = {"family": "inet", "table": table}
    objects: list[Any] = [{"table": {"family": "inet", "name": table}}]
    for version, (_, kind) in _FAMILIES.items():
        members = {"elem": blocked[version]} if blocked[version] else {}
        objects.append({"set": {**ours, "name": f"blocked{version}", "type": kind, "flags": ["timeout"], **members}})
    for hook in ("input", "forward"):
        objects.append({"chain": {**ours, "name": hook, "type": "filter", "hook": hook, "prio": _PRIORITY}})
        objects += [{"rule": {**ours, "chain": hook, "expr": rule}} for rule in _rules(action)]
    return [{"add": each} for each in objects]


def _rules(action: str) -> list[list[Any]]:
    def match(left: Any, right: str) -> Any:
        return {"match": {"op": "==", "left": left, "right": right}}

    reset = [match({"meta": {"key": "l4proto"}}, "tcp"), {"reject": {"type": "tcp reset"}}]
    endings: list[list[Any]] = [reset, [{"drop": None}]] if action == "reset" else [[{"drop": None}]]
    return [
        [match({"payload": {"protocol": protocol, "field": "saddr"}}, f"@blocked{version}"), *ending]
        for version, (protocol, _) in _FAMILIES.items()
        for ending in endings
    ]


def _apply(nft: str, commands: list[Any]) -> None:
    script = json.dumps({"nftables": commands})
    done = subprocess.run([nft, "-j", "-f", "-"], input=script, capture_output=True, text=True, timeout=_WAIT_SECONDS)
    if done.returncode:
        raise OSError(done.stderr.strip().partition("\n")[0].rpartition("Error: ")[2] or "nft failed")


def main(nft: str, table: str, action: str, most: str, longest: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager signals every process, and this one must tidy up
    is_installed = False
    try:
        while line := sys.stdin.readline(_LONGEST_LINE):
            try:
                _apply(nft, removal(table) + creation(table, action, elements(line, int(most), int(longest))))
                is_installed, answer = True, ""
            except (OSError, ValueError, RecursionError, subprocess.TimeoutExpired) as error:
                answer = ascii(str(error))[1:-1][:300]
            print(answer, flush=True)
    finally:
        if is_installed:
            _apply(nft, removal(table))


if __name__ == "__main__":
    main(*sys.argv[1:])
