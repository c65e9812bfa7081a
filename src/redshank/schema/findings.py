"""Evidence, which detectors give, and incidents, which users read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias, get_args

from redshank.schema.addresses import address_text
from redshank.schema.protocols import ARP, ICMP, ICMPV6, SCTP, TCP, UDP
from redshank.schema.severity import Severity

Kind: TypeAlias = Literal[
    "port_scan", "host_sweep", "flood", "slow_dos", "password_guessing", "beacon", "dns_tunnel", "generated_domains",
    "exfiltration", "lateral_movement", "arp_spoofing", "malformed", "anomaly", "known_attack", "signature",
    "unusual_process", "unusual_user",
]  # fmt: skip
Direction: TypeAlias = Literal["inbound", "outbound", "internal", "external"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MOST_PARTIES = 100
_FILTER_NAMES = {TCP: "tcp", UDP: "udp", ICMP: "icmp", ICMPV6: "icmp6", SCTP: "sctp", ARP: "arp"}


@dataclass(frozen=True)
class Observation:
    """One measurement in network units, beside what is usual where that is known."""

    name: str
    seen: float
    unit: str
    usual: float | None = None
    estimate: bool = False  # a ceiling on memory was reached, so the true figure may be higher


@dataclass(frozen=True)
class Chart:
    """The numbers behind a picture of some evidence."""

    style: Literal["points", "line", "bars"]
    title: str
    unit: str
    times: tuple[datetime, ...]
    values: tuple[float, ...]
    usual: float | None = None


class Endpoints(NamedTuple):
    src_ip: int
    src_port: int | None
    dst_ip: int
    dst_port: int | None
    proto: int


class Level(NamedTuple):
    """A figure in a host's profile that was above the usual. A verdict teaches the baseline by these."""

    host: int
    metric: str
    scale: int
    value: float
    usual: float


@dataclass(frozen=True)
class Traffic:
    """The packets, both ways, that some evidence rests on. An empty field matches anything."""

    hosts: tuple[int, ...]
    peers: tuple[int, ...] = ()
    protocols: tuple[int, ...] = ()
    ports: tuple[int, ...] = ()

    def __str__(self) -> str:
        """As a capture filter for tcpdump or Wireshark."""
        groups = (
            [_FILTER_NAMES.get(number, f"proto {number}") for number in self.protocols],
            [f"host {address_text(address)}" for address in self.hosts],
            [f"host {address_text(address)}" for address in self.peers],
            [f"port {port}" for port in self.ports],
        )
        return " and ".join(f"({' or '.join(terms)})" if terms[1:] else terms[0] for terms in groups if terms)


@dataclass(frozen=True)
class Process:
    """What evidence from system calls is about, as far as the log says."""

    host: str | None
    program: str | None
    path: str | None
    pid: int | None
    user: str | None
    calls: tuple[str, ...] = ()  # the start of the run that was new


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one detector saw some parties do. `sources` are at fault; `targets` are what they acted on."""

    kind: Kind
    detector: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    source_count: int
    target_count: int
    start: datetime
    end: datetime
    techniques: tuple[str, ...]
    summary: str
    observations: tuple[Observation, ...]
    traffic: Traffic
    subject: str  # later evidence of the same detector and subject brings this up to date
    actor: str  # the two halves of a sentence: "10.0.0.7", "scanned 3 hosts"
    action: str
    direction: Direction
    strength: float  # from 0 to 1, with the detector's threshold at 0.5
    revises_since: datetime | None = None  # reports on the subject from this time on are outdated, if not from `start`
    entered: tuple[str, ...] = ()  # the targets that the attack seems to have got into
    was_repelled: bool = False  # the input shows that every attempt failed
    is_relayed: bool = False  # the source is a resolver, proxy or NAT gateway, acting for a client that is not known
    is_context: bool = False  # of interest only beside other evidence
    is_excused: bool = False  # its detector knows the deed for a harmless one, such as a nightly backup
    device: str | None = None  # the MAC address behind a lone source, which outlasts a change of lease
    aliases: tuple[str, ...] = ()  # other addresses of a lone source
    process: Process | None = None
    example: Endpoints | None = None
    chart: Chart | None = None
    levels: tuple[Level, ...] = ()

    @property
    def filter(self) -> str:
        return str(self.traffic)

    @property
    def has_one_source(self) -> bool:
        return len(self.sources) == 1 == self.source_count

    @property
    def is_weak(self) -> bool:
        return self.strength < 0.5


@dataclass(frozen=True, kw_only=True)
class Incident:
    """Related evidence, in order of time."""

    id: str
    title: str
    severity: Severity
    score: float
    start: datetime
    end: datetime
    kinds: tuple[Kind, ...]
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    names: Mapping[str, str] = field(default_factory=dict)  # of those parties whose names the traffic revealed
    is_lead: bool = False  # too weak to raise, but worth a hunter's time
