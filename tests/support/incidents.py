"""Incidents made to order, among them one of every shape that an output must cope with."""

from datetime import timedelta

from redshank.schema.addresses import address_number
from redshank.schema.findings import Chart, Endpoints, Incident, Observation
from tests.support.evidence import MIDNIGHT, evidence

HOSTILE = (
    "=cmd|' /C calc'!A0<script>document.title='run'</script>\"><img src=x>\r\nCEF:0|\\ act=x\x1b[2J\x9b\u202e.test"
)
FORGER = "02:00:00:00:00:0a"


def incident(*pieces, **changes):
    fields = {
        "id": "0123456789ab",
        "title": ", then ".join(f"{each.actor} {each.action}" for each in pieces),
        "severity": "high",
        "score": 0.8,
        "start": min(each.start for each in pieces),
        "end": max(each.end for each in pieces),
        **{name: _all(pieces, name) for name in ("sources", "targets")},
        "kinds": tuple(dict.fromkeys(each.kind for each in pieces)),
        "evidence": pieces,
    }
    return Incident(**fields | changes)


def flow(source="10.0.0.7", source_port=50000, target="10.0.0.9", target_port=22, proto=6):
    return Endpoints(address_number(source), source_port, address_number(target), target_port, proto)


def chart(style, title, unit, hour, seconds, values, usual=None):
    times = tuple(MIDNIGHT + timedelta(hours=hour, seconds=seconds * step) for step in range(len(values)))
    return Chart(style, title, unit, times, tuple(values), usual)


def story():
    ports = chart("points", "Ports probed over time", "port", 1, 1.5, [step * 389 % 1000 for step in range(240)])
    gaps = chart("points", "Gaps between calls", "s", 3, 300, [270 + step * 37 % 60 for step in range(60)])
    sent = chart("bars", "Data sent", "B", 8, 120, [2e6, 9e7, 3e8, 2.8e8, 3.1e8, 1e8], usual=2e7)
    victim, outside = "10.0.0.9", "203.0.113.5"
    return incident(
        evidence(action="scanned 1,000 ports", example=flow(), chart=ports, strength=0.95),
        evidence(
            "password_guessing", hour=2, action="guessed SSH passwords", techniques=("T1110.001",),
            observations=(Observation("logins", 412, "flows", 3, estimate=True),),
        ),
        evidence(
            "beacon", victim, hour=3, hours=5, targets=(outside, "cdn.example.net"), action="called every 5 min",
            techniques=("T1071",), direction="outbound", chart=gaps, observations=(Observation("period", 300, "s"),),
        ),
        evidence(
            "exfiltration", victim, outside, 8, 0.2, action="uploaded 1.1 GB", techniques=("T1041",),
            direction="outbound", chart=sent, observations=(Observation("data sent", 1.1e9, "B", 2e7),),
        ),
        severity="critical",
        names={victim: "files.office.example"},
    )  # fmt: skip


def spoofing():
    piece = evidence(
        "arp_spoofing", hour=5, sources=(FORGER,), actor=FORGER, action="posed as 10.0.0.9", observations=(),
        techniques=("T1557.002", "T9999.001"), example=flow(source_port=2, target_port=1, proto=0x0806),
    )  # fmt: skip
    return incident(piece, id="fedcba987654", severity="medium", score=0.6)


def hostile():
    """Text from traffic in every place where it can turn up."""
    piece = evidence(
        "dns_tunnel", target=HOSTILE, techniques=("T1071.004",), observations=(Observation(HOSTILE, 9, HOSTILE, 1),),
        chart=chart("line", HOSTILE, HOSTILE, 1, 60, [1, 2, 3]),
    )  # fmt: skip
    return incident(piece, names={"10.0.0.7": HOSTILE})


def _all(pieces, name):
    return tuple(dict.fromkeys(party for each in pieces for party in getattr(each, name)))
