"""What an engine has to say about the sensors, in its own health and in theirs."""

from redshank.pipeline.cluster.engine.roster import Member
from redshank.pipeline.watching.troubles import Troubles
from redshank.schema.health import SILENT_SECONDS
from redshank.schema.ledger import Ledger
from redshank.schema.protocols import ARP, SECOND
from redshank.schema.tables import Batch
from redshank.schema.wording import counted, duration
from redshank.sources.live import Position

_MISSED_SECONDS = 7 * 86_400  # after which a sensor is taken to be gone for good
_ABOUT = "sensor "
_COPIES = "counted once, though another sensor saw them too: "
_WAITING = "judged, but not stored until the sensors' watermarks pass: "


def report_on_merging(copies: int, interim: Batch, ledger: Ledger) -> None:
    waiting = int(interim["flows"]["proto"].ne_missing(ARP).sum()) if "flows" in interim else 0
    notes = [note for note in ledger.notes if not note.startswith((_COPIES, _WAITING))]
    notes += [_COPIES + counted(copies, "row")] * bool(copies)
    ledger.notes[:] = notes + [_WAITING + counted(waiting, "flow")] * bool(waiting)


def report_on_sensors(position: Position, grace_seconds: float, troubles: Troubles, ledger: Ledger) -> None:
    notes = [note for note in ledger.notes if not note.startswith(_ABOUT)]
    for name, facts in position["members"].items():
        member = Member(**facts)
        silence = (position["clock"] - member.heard) / SECOND
        is_silent = member.is_running and min(grace_seconds, SILENT_SECONDS) <= silence < _MISSED_SECONDS
        troubles.report(f"hear from sensor {name}", "it has fallen silent" * is_silent)
        notes += [f"{_ABOUT}{name}: {remark}" for remark in (*_wrong_clock(member), *_mishaps(member))]
    ledger.notes[:] = notes


def wrong_clocks(position: Position) -> dict[str, list[str]]:
    return {name: _wrong_clock(Member(**facts)) for name, facts in position["members"].items()}


def _wrong_clock(member: Member) -> list[str]:
    error = f"{duration(abs(member.offset) / SECOND)} {'behind' if member.offset > 0 else 'ahead of'}"
    return [f"its clock is {error} the broker's, and its times are corrected"] * bool(member.offset)


def _mishaps(member: Member) -> list[str]:
    remarks = {
        f"{counted(member.late_rows, 'row')} came late, and were used all the same": member.late_rows,
        f"{counted(member.missing_messages, 'message')} never came": member.missing_messages,
    }
    return [remark for remark, applies in remarks.items() if applies]
