"""The whole of Suricata's configuration. The installed suricata.yaml plays no part."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redshank.schema.addresses import Network

ALERT_LOG, ENGINE_LOG = "eve.json", "engine.json"
_SERVERS = ("HTTP", "SMTP", "SQL", "DNS", "TELNET", "SIP", "FTP", "SSH", "DC")
_CONTROLLERS = ("DNP3", "MODBUS", "ENIP")
_PORTS = {
    "HTTP_PORTS": "[80,81,591,3128,8000,8008,8080,8081,8088,8888]",
    "SHELLCODE_PORTS": "!80",
    "ORACLE_PORTS": "1521",
    "SSH_PORTS": "22",
    "DNP3_PORTS": "20000",
    "MODBUS_PORTS": "502",
    "FILE_DATA_PORTS": "[$HTTP_PORTS,110,143]",
    "FTP_PORTS": "21",
    "SIP_PORTS": "[5060,5061]",
    "GENEVE_PORTS": "6081",
    "VXLAN_PORTS": "4789",
    "TEREDO_PORTS": "3544",
}
_PROTOCOLS = (
    "tls", "http", "http2", "quic", "dns", "ssh", "ftp", "smtp", "smb", "dcerpc", "krb5", "rdp", "rfb", "nfs", "tftp",
    "ntp", "dhcp", "sip", "snmp", "ike", "mqtt", "telnet", "bittorrent-dht", "modbus", "dnp3", "enip",
)  # fmt: skip
_BODY_LIMITS = {"request-body-limit": "100kb", "response-body-limit": "100kb"}
_INSPECTION = {
    f"{side}-body-{name}": size
    for side, least, window in (("request", "32kb", "4kb"), ("response", "40kb", "16kb"))
    for name, size in (("minimal-inspect-size", least), ("inspect-window", window))
}
_PROTOCOL_OPTIONS: dict[str, dict[str, Any]] = {
    "http": {"libhtp": {"default-config": {"personality": "IDS", **_BODY_LIMITS, **_INSPECTION}}},
    "smtp": {"mime": {"decode-mime": True, "decode-base64": True, "decode-quoted-printable": True}},
    "dns": {"tcp": {"enabled": True}, "udp": {"enabled": True}},
}


def write_configuration(folder: Path, rule_files: Sequence[Path], home: Sequence[Network]) -> Path:
    """With no `home`, every address is both inside and outside."""
    settings = {
        "vars": {"address-groups": _address_groups(home), "port-groups": _PORTS},
        "rule-files": [re.sub(r"([][*?\\])", r"\\\1", str(path)) for path in rule_files],  # which are patterns
        "reference-config-file": os.devnull,
        "threshold-file": os.devnull,
        "outputs": [{"eve-log": {"enabled": True, "filetype": "regular", "filename": ALERT_LOG, "types": ["alert"]}}],
        "logging": {
            "default-log-level": "info",
            "outputs": [{"file": {"enabled": True, "type": "json", "filename": ENGINE_LOG}}],
        },
        "stats": {"enabled": False},
        "unix-command": {"enabled": False},
        "security": {"lua": {"allow-rules": False}},
        "datasets": {"rules": {"allow-write": False, "allow-absolute-filenames": False}},
        "pcre": {"match-limit": 3500, "match-limit-recursion": 1500},
        "runmode": "single",  # so that thresholds and flowbits see the packets in one order
        "flow": {"memcap": "1gb", "hash-size": 1 << 18},
        "stream": {
            "memcap": "1gb",
            "checksum-validation": False,  # a capture made on the sender has none yet
            "midstream": True,  # and any capture begins in the middle of something
            "reassembly": {"memcap": "1gb", "depth": "1mb", "randomize-chunk-size": False},
        },
        "app-layer": {"protocols": {name: {"enabled": True, **_PROTOCOL_OPTIONS.get(name, {})} for name in _PROTOCOLS}},
    }
    path = folder / "suricata.yaml"
    path.write_bytes(os.fsencode(f"%YAML 1.1\n---\n{json.dumps(settings, ensure_ascii=False, indent=1)}\n"))
    return path


def _address_groups(home: Sequence[Network]) -> dict[str, str]:
    has_outside = home and not any(str(network).endswith("/0") for network in home)
    return {
        "HOME_NET": f"[{','.join(map(str, home))}]" if home else "any",
        "EXTERNAL_NET": "!$HOME_NET" if has_outside else "any",
        "AIM_SERVERS": "$EXTERNAL_NET",
        **{f"{name}_SERVERS": "$HOME_NET" for name in _SERVERS},
        **{f"{name}_{role}": "$HOME_NET" for name in _CONTROLLERS for role in ("CLIENT", "SERVER")},
    }
