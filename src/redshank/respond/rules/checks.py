"""The result of `rules check`, as text or as one JSON object a line."""

import json
from collections.abc import Iterator, Sequence

from redshank.detect.rules.loading import Rules
from redshank.respond.json_lines import timestamp
from redshank.schema.addresses import address_text
from redshank.schema.protocols import PROTOCOL_NAMES
from redshank.schema.rule_checks import Tried
from redshank.schema.wording import counted, printable


def check_text(rules: Rules, tried: Sequence[Tried]) -> Iterator[str]:
    yield from map(str, rules.unusable)
    yield str(rules)
    if matched := [each for each in tried if each.matches]:
        yield f"\n{'Matches':>11} {'Hosts':>9}  Rule, and its first match"
    for each in matched:
        yield f"{each.matches:11,} {each.hosts:9,}  {printable(each.rule)}"
        yield f"{'':25}{_example_text(each)}"
    if silent := [each for each in tried if not each.matches]:
        yield f"\n{counted(len(silent), 'rule')} never matched:"
        yield from (f"  {printable(each.rule)}" for each in silent)


def check_json(rules: Rules, tried: Sequence[Tried]) -> Iterator[str]:
    yield from (json.dumps({"type": "unusable", **each._asdict()}) for each in rules.unusable)
    yield from (json.dumps({"type": "loaded", "kind": each.noun, "count": each.count}) for each in rules.sets)
    for each in tried:
        counts = {"rule": each.rule, "matches": each.matches, "hosts": each.hosts}
        yield json.dumps({"type": "backtest", **counts, "example": _example(each)})


def _example(tried: Tried) -> dict[str, object] | None:
    if not (tried.example and tried.first):
        return None
    addresses = {"src_ip": address_text(tried.example.src_ip), "dst_ip": address_text(tried.example.dst_ip)}
    return {"time": timestamp(tried.first), **tried.example._asdict(), **addresses}


def _example_text(tried: Tried) -> str:
    assert tried.example
    src_ip, _, dst_ip, port, proto = tried.example
    service = PROTOCOL_NAMES.get(proto, f"protocol {proto}") + ("" if port is None else f" {port}")
    return f"{tried.first:%Y-%m-%d %H:%M:%S} UTC, {address_text(src_ip)} to {address_text(dst_ip)}, {service}"
