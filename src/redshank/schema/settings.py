"""Every setting, with its default. Plain dataclasses, so that a run without a settings file imports no validator."""

from dataclasses import dataclass, field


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
    max_state_rows: int = 400_000
    max_findings: int = 300


@dataclass(frozen=True)
class ScanSettings:
    false_alarm_odds: float = 1e-9
    scanner_failure_rate: float = 0.95
    targeted_failure_rate: float = 0.25
    arbitrary_failure_rate: float = 0.6
    scattered_failure_rate: float = 0.8
    dense_subnet_hosts: int = 8
    arp_memory_seconds: float = 300
    max_probe_packets: int = 12


@dataclass(frozen=True)
class FloodSettings:
    window_seconds: float = 10
    attempts_per_second: float = 100
    reflected_per_second: float = 25
    packets_per_second: float = 5_000
    min_reflectors: int = 10
    min_share: float = 0.5
    steady_hours: float = 1


@dataclass(frozen=True)
class IncidentSettings:
    link_hours: float = 12


@dataclass(frozen=True)
class Settings:
    home_networks: tuple[str, ...] = ()
    meter: MeterSettings = field(default_factory=MeterSettings)
    windows: WindowSettings = field(default_factory=WindowSettings)
    scans: ScanSettings = field(default_factory=ScanSettings)
    flood: FloodSettings = field(default_factory=FloodSettings)
    incidents: IncidentSettings = field(default_factory=IncidentSettings)
