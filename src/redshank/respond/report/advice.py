"""What each kind of evidence means, and what to do about it, in plain words."""

from collections.abc import Sequence
from typing import NamedTuple

from redshank.schema.findings import Evidence, Incident, Kind
from redshank.schema.severity import Severity
from redshank.schema.wording import counted


class Advice(NamedTuple):
    name: str
    meaning: str
    action: str
    action_if_inbound: str = ""


KINDS: dict[Kind, Advice] = {
    "port_scan": Advice(
        "Port scan",
        "A machine tried many network doors to learn which are open. This often comes before a break-in.",
        "Ask the owner of the scanning machine whether the scan was planned. If not, take it off the network.",
        "Check that only the services you mean to offer can be reached from outside.",
    ),
    "host_sweep": Advice(
        "Search for machines",
        "A machine tried many addresses to learn which are in use. Intruders and worms map a network this way.",
        "Check whether the searching machine runs an inventory tool. If not, examine it for malware.",
        "Check that only the services you mean to offer can be reached from outside.",
    ),
    "flood": Advice(
        "Flood",
        "A machine was sent far more traffic than honest use explains, which can put it out of service.",
        "Check that the flooded service still works, and disconnect any machine of yours that took part.",
        "Check that the flooded service still works, and ask your Internet provider to filter the traffic.",
    ),
    "slow_dos": Advice(
        "Slow denial of service",
        "Many connections were held open and nearly idle, which leaves a server no room for real users.",
        "On the server, shorten the time allowed for a request and limit the connections from one address.",
    ),
    "password_guessing": Advice(
        "Password guessing",
        "A machine tried to log in again and again, as a program does when it works through a list of passwords.",
        "Check the server's login records for a success from that machine, and change any password it found.",
    ),
    "beacon": Advice(
        "Regular check-ins",
        "A machine kept calling an unusual address at steady intervals, as malware does to ask for orders.",
        "Find the program that makes the calls. If nobody knows it, isolate the machine and block the destination.",
    ),
    "dns_tunnel": Advice(
        "Data hidden in name look-ups",
        "A machine packed data into DNS look-ups, a way to talk to the outside past a firewall.",
        "Block the domain at your DNS resolver, and examine the machine that asked for it.",
    ),
    "generated_domains": Advice(
        "Made-up domain names",
        "A machine looked up many random-looking names, as malware does to find the server that controls it.",
        "Examine the machine for malware, and block any of those names that did resolve.",
    ),
    "exfiltration": Advice(
        "Large upload",
        "A machine sent out far more data than it usually does. Files may have been stolen.",
        "Find out what was sent and by whom. If it was not approved, block the destination and treat it as a breach.",
    ),
    "lateral_movement": Advice(
        "Spread between machines",
        "A machine began to control others remotely that it never had before, as an intruder does to spread.",
        "Ask whether an administrator did this. If not, disable the account and examine each machine that it reached.",
    ),
    "arp_spoofing": Advice(
        "Impersonation on the local network",
        "A device claimed another's address, which lets it read or alter that machine's traffic.",
        "Trace the device's hardware address to its switch port or access point, and disconnect it.",
    ),
    "malformed": Advice(
        "Malformed packets",
        "Packets broke rules that ordinary software keeps. They are used to crash machines or slip past filters.",
        "Check that the receiving machine is up to date, and have the firewall drop such packets.",
    ),
    "anomaly": Advice(
        "Unusual behaviour",
        "A machine departed sharply from its own habits. That may have an innocent cause.",
        "Ask the machine's owner what changed at that time.",
    ),
    "known_attack": Advice(
        "Likeness to a known attack",
        "A model that was trained on past attacks found this traffic to be like them.",
        "Have an analyst confirm the likeness from the packets or the target's logs.",
    ),
    "signature": Advice(
        "Match with a rule",
        "The traffic matched a rule that was written to describe a known threat.",
        "Read the rule's description, and check whether the target runs the software that it concerns.",
    ),
    "unusual_process": Advice(
        "Unusual process",
        "A program on one of your machines did something that it had not done before, as one that was taken over does.",
        "Look at the process and its children on that machine, and ask whether the program was updated or set up anew.",
    ),
    "unusual_user": Advice(
        "Unusual use of an account",
        "Someone who logged in ran programs, or worked at hours, that are unlike that account's habits.",
        "Ask the account's owner whether this was their work. If it was not, lock the account and change its keys.",
    ),
}
_URGENCY: dict[Severity, str] = {
    "critical": "action now",
    "high": "action today",
    "medium": "a closer look",
    "low": "only routine attention",
}
DIRECTIONS = {
    "inbound": "from outside your network",
    "outbound": "from your network to the outside",
    "internal": "within your network",
    "external": "outside your network",
}


def verdict(raised: Sequence[Incident]) -> str:
    """`raised` is in order of urgency."""
    if not raised:
        return "No incidents found"
    worst = raised[0].severity
    count = sum(incident.severity == worst for incident in raised)
    subject = counted(count, "incident") if count == len(raised) else f"{count:,} of {len(raised):,} incidents"
    return f"{subject} {'needs' if count == 1 else 'need'} {_URGENCY[worst]}"


def next_steps(incident: Incident) -> list[str]:
    """The latest stage comes first, since it does the most harm."""
    firm = [each for each in incident.evidence if not each.is_weak] or incident.evidence
    return list(dict.fromkeys(map(_action, reversed(firm))))


def _action(evidence: Evidence) -> str:
    advice = KINDS[evidence.kind]
    return (advice.action_if_inbound if evidence.direction == "inbound" else "") or advice.action
