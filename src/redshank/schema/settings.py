"""Every setting, with its default. Plain dataclasses, so that a run without a settings file imports no validator."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from redshank.schema.severity import Severity


@dataclass(frozen=True)
class MeterSettings:
    idle_seconds: float = 60
    tcp_idle_seconds: float = 300
    closed_seconds: float = 10
    active_seconds: float = 1800
    duplicate_seconds: float = 0.002
    max_flows: int = 750_000


@dataclass(frozen=True)
class WindowSettings:
    pane_rows: int = 400_000
    pane_hours: float = 24
    memory_hours: float = 24
    history_days: float = 30
    max_state_rows: int = 400_000
    max_findings: int = 300


@dataclass(frozen=True)
class ScanSettings:
    false_alarm_odds: float = 1e-8
    targeted_failure_rates: tuple[float, float] = (0.2, 0.8)  # of honest hosts, and of scanners
    arbitrary_failure_rates: tuple[float, float] = (0.5, 0.8)
    scattered_failure_rates: tuple[float, float] = (0.8, 0.95)
    dense_subnet_hosts: int = 8
    arp_memory_seconds: float = 120
    max_probe_packets: int = 12


@dataclass(frozen=True)
class FloodSettings:
    window_seconds: float = 10
    attempts_per_second: float = 50
    amplified_per_second: float = 20
    burst_packets_per_second: float = 1_000
    stream_packets_per_second: float = 10_000
    burst_seconds: float = 600
    min_reflectors: int = 10
    min_share: float = 0.5


@dataclass(frozen=True)
class GuessingSettings:
    failures: float = 12
    alike_sessions: float = 20
    routine_hours: float = 1


@dataclass(frozen=True)
class DestinationSettings:
    popular_clients: int = 3
    common_clients: int = 8
    site_hosts: int = 5
    new_hours: float = 1
    swarm_peers: int = 20


@dataclass(frozen=True)
class BeaconSettings:
    false_alarm_odds: float = 1e-5
    points: float = 4
    retries: float = 100
    min_seconds: float = 300


@dataclass(frozen=True)
class ExfiltrationSettings:
    megabytes: float = 8
    upload_ratio: float = 4
    points: float = 4


@dataclass(frozen=True)
class SlowDenialSettings:
    connections: float = 40
    answered_connections: float = 120
    pool_seconds: float = 900
    held_seconds: float = 15
    bytes_per_second: float = 300


@dataclass(frozen=True)
class LateralSettings:
    learning_hours: float = 1
    new_peers: float = 3
    burst_hours: float = 2
    early_server_share: float = 0.25


@dataclass(frozen=True)
class TunnelSettings:
    characters: float = 1500
    host_name_characters: int = 40
    min_names: int = 12
    shared_clients: int = 5


@dataclass(frozen=True)
class GeneratedDomainSettings:
    random_domains: float = 15
    random_share: float = 0.45
    run_domains: float = 40
    length_spread: float = 0.3


@dataclass(frozen=True)
class RelaySettings:
    gateways: tuple[str, ...] = ()
    name_servers: int = 30
    repeated_peers: int = 5
    web_servers_per_hour: int = 1000


@dataclass(frozen=True)
class ArpSettings:
    unasked_replies: float = 3
    takebacks: float = 4
    announcements: float = 15


@dataclass(frozen=True)
class MalformedSettings:
    packets: float = 3
    min_share: float = 0.01
    max_senders: int = 5


@dataclass(frozen=True)
class BaselineSettings:
    incidents_per_week: float = 2
    learning_hours: float = 1
    settling_hours: float = 20
    max_hosts: int = 50_000


Limits: TypeAlias = tuple[float, float, float, float]


@dataclass(frozen=True)
class OrdinarySettings:
    """What any busy host may do in five minutes, an hour and a day; then how many times as much is an incident."""

    flows: Limits = (500, 1500, 5000, 30)
    packets: Limits = (20_000, 60_000, 200_000, 100)
    sent: Limits = (5e6, 15e6, 40e6, 50)
    received: Limits = (200e6, 1e9, 3e9, 50)
    failures: Limits = (30, 60, 150, 30)
    peers: Limits = (100, 300, 600, 20)
    services: Limits = (10, 15, 25, 100)
    new_peers: Limits = (100, 200, 400, 20)
    new_services: Limits = (10, 15, 25, 100)
    closed_ports: Limits = (3, 4, 5, 6)
    silent_peers: Limits = (10, 15, 25, 6)
    repeats: Limits = (100, 200, 500, 10)
    new_repeats: Limits = (40, 80, 300, 4)
    new_service_flows: Limits = (30, 60, 200, 5)
    new_service_repeats: Limits = (6, 12, 80, 4)
    held: Limits = (8, 8, 8, 5)
    upload: Limits = (2e6, 4e6, 8e6, 10)
    lookups: Limits = (300, 800, 2500, 30)
    new_lookups: Limits = (300, 800, 2500, 4)
    socket_lookups: Limits = (20, 40, 80, 4)
    long_lookups: Limits = (500, 1000, 3000, 8)
    long_answers: Limits = (3000, 8000, 20_000, 8)
    visits: Limits = (200, 600, 5000, 15)
    visitors: Limits = (20, 100, 1000, 10)
    knocks: Limits = (100, 400, 4000, 15)
    packets_in: Limits = (20_000, 60_000, 200_000, 30)
    taken: Limits = (20e6, 60e6, 200e6, 30)
    served: Limits = (20e6, 60e6, 200e6, 30)


@dataclass(frozen=True)
class BackboneSettings:
    bin_seconds: float = 30
    history_bins: int = 120
    learning_bins: int = 20
    sketches: int = 8
    buckets: int = 32
    votes: int = 2


@dataclass(frozen=True)
class TwoTierSettings:
    map_side: int = 10
    window_packets: int = 6
    learning_packets: int = 5000


@dataclass(frozen=True)
class NegativeSelectionSettings:
    detectors: int = 1000
    contiguous_bits: int = 12
    tolerisation_hours: float = 4
    activation_matches: int = 30
    memory_matches: int = 1
    decay_seconds: float = 5
    costimulation_hours: float = 24
    lifetime_days: float = 14


@dataclass(frozen=True)
class DendriticCellSettings:
    failures_per_second: float = 5
    migration_signal: float = 10
    mature_share: float = 0.5


@dataclass(frozen=True)
class CallSettings:
    learning_calls: int = 2000
    learning_hours: float = 1
    learning_processes: int = 20
    new_sequences: int = 20
    learning_days: int = 5
    new_programs: int = 9


@dataclass(frozen=True)
class ModelSettings:
    false_alarm_odds: float = 1e-8
    tolerance: float = 5  # how many times the model's odds of a false alarm an honest host may have


@dataclass(frozen=True)
class IncidentSettings:
    link_hours: float = 12
    exposed_sources: int = 25


@dataclass(frozen=True)
class WatchSettings:
    look_seconds: float = 2
    checkpoint_seconds: float = 30
    grace_seconds: float = 120


@dataclass(frozen=True)
class StoreSettings:
    flow_days: float = 30
    incident_days: float = 365
    max_flow_gigabytes: float = 20
    max_incidents: int = 200_000
    folder: str = ""  # for the files of a PostgreSQL store


@dataclass(frozen=True)
class AllowRule:
    address: tuple[str, ...] = ()
    network: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    domain: tuple[str, ...] = ()
    port: tuple[int, ...] = ()
    program: tuple[str, ...] = ()
    kind: tuple[str, ...] = ()
    reason: str = ""


@dataclass(frozen=True)
class OutputSettings:
    """Where `watch` sends incidents. It has one of the `DESTINATIONS`."""

    name: str = ""
    url: str = field(default="", repr=False)  # for Apprise, and often holds a secret
    url_env: str = ""
    url_file: str = ""
    syslog: str = ""
    file: str = ""
    format: str = ""  # by default the first that suits the destination
    min_severity: Severity = "low"
    kinds: tuple[str, ...] = ()
    per_hour: float = 30
    burst: int = 5
    timeout_seconds: float = 30
    console_url: str = ""


@dataclass(frozen=True)
class BlockingSettings:
    mode: Literal["off", "dry-run", "on"] = "off"
    action: Literal["drop", "reset"] = "drop"
    seconds: int = 3600
    min_severity: Severity = "low"
    kinds: tuple[str, ...] = ("port_scan", "host_sweep", "password_guessing", "slow_dos")
    never: tuple[str, ...] = ()
    max_blocks: int = 100
    max_age_seconds: float = 120


@dataclass(frozen=True)
class Settings:
    home_networks: tuple[str, ...] = ()
    time_zone: str = "UTC"
    date_order: Literal["auto", "day-first", "month-first"] = "auto"
    allow: tuple[AllowRule, ...] = ()
    hosts: dict[str, str | tuple[str, ...]] = field(default_factory=dict, hash=False)
    meter: MeterSettings = field(default_factory=MeterSettings)
    windows: WindowSettings = field(default_factory=WindowSettings)
    scans: ScanSettings = field(default_factory=ScanSettings)
    flood: FloodSettings = field(default_factory=FloodSettings)
    password_guessing: GuessingSettings = field(default_factory=GuessingSettings)
    destinations: DestinationSettings = field(default_factory=DestinationSettings)
    beacon: BeaconSettings = field(default_factory=BeaconSettings)
    exfiltration: ExfiltrationSettings = field(default_factory=ExfiltrationSettings)
    slow_dos: SlowDenialSettings = field(default_factory=SlowDenialSettings)
    lateral_movement: LateralSettings = field(default_factory=LateralSettings)
    dns_tunnel: TunnelSettings = field(default_factory=TunnelSettings)
    generated_domains: GeneratedDomainSettings = field(default_factory=GeneratedDomainSettings)
    relays: RelaySettings = field(default_factory=RelaySettings)
    arp_spoofing: ArpSettings = field(default_factory=ArpSettings)
    malformed: MalformedSettings = field(default_factory=MalformedSettings)
    baseline: BaselineSettings = field(default_factory=BaselineSettings)
    ordinary: OrdinarySettings = field(default_factory=OrdinarySettings)
    backbone: BackboneSettings = field(default_factory=BackboneSettings)
    two_tier: TwoTierSettings = field(default_factory=TwoTierSettings)
    negative_selection: NegativeSelectionSettings = field(default_factory=NegativeSelectionSettings)
    dendritic_cells: DendriticCellSettings = field(default_factory=DendriticCellSettings)
    calls: CallSettings = field(default_factory=CallSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    incidents: IncidentSettings = field(default_factory=IncidentSettings)
    watch: WatchSettings = field(default_factory=WatchSettings)
    store: StoreSettings = field(default_factory=StoreSettings)
    output: tuple[OutputSettings, ...] = ()
    blocking: BlockingSettings = field(default_factory=BlockingSettings)
