"""The text of nats-server's configuration.

Each sensor has a NATS account to itself, which holds only its two subjects and its inbox. Permissions alone would not
do: the broker does not check where a message asks for its reply, and would write there with its own rights.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from redshank.pipeline.cluster.broker.subjects import control_subject, data_subject

ENGINE = "engine"  # the name in the credential of engines and the learner
ACCOUNTS, SERVER, AUTHORITY, PID = "accounts.conf", "server.pem", "ca.pem", "nats.pid"
_CENTRE = "redshank"


def server_text(folder: Path, host: str, port: int, disk_bytes: int) -> str:
    def path(name: str) -> str:
        return _quoted(str(folder / name))

    return f"""\
# Written once by `redshank broker init`, and yours to edit.
host: {_quoted(host)}
port: {port}
pid_file: {path(PID)}
jetstream {{
  store_dir: {path("data")}
  max_file_store: {disk_bytes}
}}
tls {{
  cert_file: {path(SERVER)}
  key_file: {path(SERVER)}
  ca_file: {path(AUTHORITY)}
  verify_and_map: true
  timeout: 10
}}
include {ACCOUNTS}
"""


def accounts_text(identities: Mapping[str, str], disk_bytes: int) -> str:
    """`identities` has, for each name, what its certificate is known by."""
    sensors = {name: identity for name, identity in identities.items() if name != ENGINE}
    centre = {
        "jetstream": {"max_file": disk_bytes},
        "users": [{"user": identity} for name, identity in identities.items() if name == ENGINE],
        "exports": [{"service": data_subject("*")}, {"stream": control_subject("*")}],
    }
    accounts = {_CENTRE: centre} | {f"sensor-{name}": _account(name, identity) for name, identity in sensors.items()}
    lines = (f"  {_quoted(name)}: {json.dumps(account)}\n" for name, account in accounts.items())
    return f"# Written anew by each `redshank broker` command.\naccounts {{\n{''.join(lines)}}}\n"


def _account(name: str, identity: str) -> dict[str, object]:
    data, control = data_subject(name), control_subject(name)
    return {
        "users": [{"user": identity, "permissions": {"publish": [data], "subscribe": [control, "_INBOX.>"]}}],
        "imports": [
            {"service": {"account": _CENTRE, "subject": data}},
            {"stream": {"account": _CENTRE, "subject": control}},
        ],
    }


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
