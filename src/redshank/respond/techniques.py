"""The names and tactics of the MITRE ATT&CK techniques that detectors cite."""

from collections.abc import Iterable
from typing import NamedTuple

from redshank.schema.findings import Evidence


class Entry(NamedTuple):
    id: str
    name: str | None


class Technique(NamedTuple):
    """An id that is not listed here, such as one from an outside rule, has no names and no tactics."""

    parent: Entry
    sub: Entry | None
    tactics: tuple[Entry, ...]

    @property
    def cited(self) -> Entry:
        return self.sub or self.parent

    @property
    def name(self) -> str:
        return ": ".join(entry.name for entry in (self.parent, self.sub) if entry and entry.name)


_TACTICS = {
    Entry("TA0043", "Reconnaissance"): ("T1595",),
    Entry("TA0001", "Initial Access"): ("T1078", "T1133", "T1190"),
    Entry("TA0002", "Execution"): ("T1059",),
    Entry("TA0003", "Persistence"): ("T1133",),
    Entry("TA0006", "Credential Access"): ("T1110", "T1557"),
    Entry("TA0007", "Discovery"): ("T1018", "T1046"),
    Entry("TA0008", "Lateral Movement"): ("T1021", "T1210"),
    Entry("TA0009", "Collection"): ("T1557",),
    Entry("TA0011", "Command and Control"): ("T1071", "T1090", "T1095", "T1568", "T1571", "T1572"),
    Entry("TA0010", "Exfiltration"): ("T1030", "T1041", "T1048"),
    Entry("TA0040", "Impact"): ("T1498", "T1499"),
}
_NAMES = {
    "T1018": "Remote System Discovery",
    "T1021": "Remote Services",
    "T1021.001": "Remote Desktop Protocol",
    "T1021.002": "SMB/Windows Admin Shares",
    "T1021.003": "Distributed Component Object Model",
    "T1021.004": "SSH",
    "T1021.005": "VNC",
    "T1021.006": "Windows Remote Management",
    "T1030": "Data Transfer Size Limits",
    "T1041": "Exfiltration Over C2 Channel",
    "T1046": "Network Service Discovery",
    "T1048": "Exfiltration Over Alternative Protocol",
    "T1048.001": "Exfiltration Over Symmetric Encrypted Non-C2 Protocol",
    "T1048.002": "Exfiltration Over Asymmetric Encrypted Non-C2 Protocol",
    "T1048.003": "Exfiltration Over Unencrypted Non-C2 Protocol",
    "T1059": "Command and Scripting Interpreter",
    "T1071": "Application Layer Protocol",
    "T1071.001": "Web Protocols",
    "T1071.002": "File Transfer Protocols",
    "T1071.003": "Mail Protocols",
    "T1071.004": "DNS",
    "T1078": "Valid Accounts",
    "T1090": "Proxy",
    "T1095": "Non-Application Layer Protocol",
    "T1110": "Brute Force",
    "T1110.001": "Password Guessing",
    "T1110.003": "Password Spraying",
    "T1110.004": "Credential Stuffing",
    "T1133": "External Remote Services",
    "T1190": "Exploit Public-Facing Application",
    "T1210": "Exploitation of Remote Services",
    "T1498": "Network Denial of Service",
    "T1498.001": "Direct Network Flood",
    "T1498.002": "Reflection Amplification",
    "T1499": "Endpoint Denial of Service",
    "T1499.001": "OS Exhaustion Flood",
    "T1499.002": "Service Exhaustion Flood",
    "T1499.003": "Application Exhaustion Flood",
    "T1499.004": "Application or System Exploitation",
    "T1557": "Adversary-in-the-Middle",
    "T1557.002": "ARP Cache Poisoning",
    "T1568": "Dynamic Resolution",
    "T1568.002": "Domain Generation Algorithms",
    "T1571": "Non-Standard Port",
    "T1572": "Protocol Tunneling",
    "T1595": "Active Scanning",
    "T1595.001": "Scanning IP Blocks",
    "T1595.002": "Vulnerability Scanning",
}


def techniques_of(evidence: Iterable[Evidence]) -> list[Technique]:
    return [_technique(cited) for cited in dict.fromkeys(cited for each in evidence for cited in each.techniques)]


def tactics_of(techniques: Iterable[Technique]) -> list[Entry]:
    return list(dict.fromkeys(tactic for technique in techniques for tactic in technique.tactics))


def _technique(cited: str) -> Technique:
    parent = cited.partition(".")[0]
    return Technique(
        Entry(parent, _NAMES.get(parent)),
        Entry(cited, _NAMES.get(cited)) if cited != parent else None,
        tuple(tactic for tactic, members in _TACTICS.items() if parent in members),
    )
