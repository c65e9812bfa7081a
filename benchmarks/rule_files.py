"""Made-up rules and indicators, in the shapes that public collections have. Written once and kept."""

import random
import string
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import yaml

_PRIVATE = ["10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fe80::/10"]


def sigma_rules(folder: Path, count: int = 200) -> Path:
    """One rule to a file. Half are about connections, and so see every flow."""
    path = folder / "sigma"
    if not path.exists():
        (unfinished := path.with_suffix(".part")).mkdir(exist_ok=True)
        shapes = _shapes(random.Random(1))
        for number in range(count):
            logsource, detection = shapes[number % len(shapes)]
            rule = {
                "title": f"Rule {number}",
                "description": "Detects a connection that one family of malware is known to make. " * 3,
                "tags": ["attack.command-and-control", "attack.t1071.001"],
                "logsource": logsource,
                "detection": detection(),
                "falsepositives": ["Unknown"],
                "level": "high",
            }
            (unfinished / f"{number}.yml").write_text(yaml.safe_dump(rule, sort_keys=False))
        unfinished.rename(path)
    return path


def indicators(folder: Path) -> Path:
    """A million: 600,000 addresses, 50,000 networks and 350,000 domains."""
    path = folder / "indicators.txt"
    if not path.exists():
        generator = np.random.default_rng(1)
        octets = pl.DataFrame(generator.integers([11, 0, 0, 1], [100, 256, 256, 255], (650_000, 4)), list("abcd"))
        names = pl.DataFrame({"name": generator.integers(1 << 40, size=350_000)})
        parts = [
            octets[:600_000].select(line=pl.format("{}.{}.{}.{}", *"abcd")),
            octets[600_000:].select(line=pl.format("{}.{}.{}.0/28", *"abc")),
            names.select(line=pl.format("host-{}.com", "name")),
        ]
        pl.concat(parts).write_csv(path, include_header=False)
    return path


def _shapes(draw: random.Random) -> list[tuple[dict[str, str], Callable[[], dict[str, object]]]]:
    def words(form: str, most: int = 12) -> list[str]:
        count = draw.randint(1, most)
        return [form.format("".join(draw.choices(string.ascii_lowercase, k=draw.randint(5, 12)))) for _ in range(count)]

    def addresses(form: str) -> list[str]:
        return [form.format(*(draw.randint(11, 99) for _ in range(4))) for _ in range(draw.randint(1, 12))]

    def rule(selection: dict[str, object], exception: dict[str, object] | None = None) -> dict[str, object]:
        if exception is None:
            return {"selection": selection, "condition": "selection"}
        return {"selection": selection, "filter_main": exception, "condition": "selection and not 1 of filter_*"}

    connection, firewall, dns, proxy = (
        {"category": each} for each in ("network_connection", "firewall", "dns", "proxy")
    )
    local: dict[str, object] = {"DestinationIp|cidr": _PRIVATE}
    return [
        (connection, lambda: rule({"Initiated": "true", "DestinationPort": draw.sample(range(1024, 65536), 6)}, local)),
        (connection, lambda: rule({"DestinationHostname|endswith": words(".{}.com")})),
        (firewall, lambda: rule({"dst_ip": addresses("{}.{}.{}.{}")})),
        (firewall, lambda: rule({"dst_ip|cidr": addresses("{}.{}.{}.0/24"), "dst_port": [80, 443]})),
        (
            {"product": "zeek", "service": "conn"},
            lambda: rule({"proto": "tcp", "orig_bytes|gt": draw.randint(10**8, 10**9)}, local),
        ),
        (dns, lambda: rule({"query|contains": words("{}")}, {"query|endswith": words(".{}.net")})),
        (
            dns,
            lambda: rule(
                {"query|re": rf"^[a-f0-9]{{{draw.randint(16, 40)}}}\.{words('{}')[0]}\.", "record_type": "TXT"}
            ),
        ),
        (proxy, lambda: rule({"c-useragent|startswith": words("Mozilla/5.0 ({}", 30)})),
        (proxy, lambda: rule({"cs-method": "POST", "c-uri|contains|all": words("/{}", 3)})),
        (proxy, lambda: rule({"cs-host": words("{}.org") + words("*.{}.*.io", 3)})),
    ]
