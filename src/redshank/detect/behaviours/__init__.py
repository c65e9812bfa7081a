"""Detectors of known ways to attack, which need no training."""

from redshank.detect.behaviours.arp_spoofing import ArpSpoofing
from redshank.detect.behaviours.beacon import Beacon
from redshank.detect.behaviours.dns_tunnel import DnsTunnel
from redshank.detect.behaviours.exfiltration import Exfiltration
from redshank.detect.behaviours.flood import Flood
from redshank.detect.behaviours.generated_domains import GeneratedDomains
from redshank.detect.behaviours.host_sweep import HostSweep
from redshank.detect.behaviours.lateral_movement import LateralMovement
from redshank.detect.behaviours.malformed import Malformed
from redshank.detect.behaviours.password_guessing import PasswordGuessing
from redshank.detect.behaviours.port_scan import PortScan
from redshank.detect.behaviours.slow_dos import SlowDenial
from redshank.detect.detector import Detector

BEHAVIOURS: tuple[type[Detector], ...] = (
    PortScan,
    HostSweep,
    Flood,
    SlowDenial,
    PasswordGuessing,
    Beacon,
    DnsTunnel,
    GeneratedDomains,
    Exfiltration,
    LateralMovement,
    ArpSpoofing,
    Malformed,
)
