"""What an engine's health says about the sensors."""

from redshank.pipeline.cluster.engine.roster import Member
from redshank.pipeline.watching.troubles import Troubles
from redshank.schema.health import SILENT_SECONDS
from redshank.schema.ledger import Ledger
from redshank.schema.protocols import SECOND
from redshank.schema.wording import counted, duration
from redshank.sources.live import Position

_MISSED_SECONDS = 7 * 86_400  # after which a sensor is taken to be gone for good
_ABOUT = "sensor "


def report_on_sensors(position: Position, grace_seconds: float, troubles: Troubles, ledger: Ledger) -> None:
    notes = [note for note in ledger.notes if not note.startswith(_ABOUT)]
    for name, facts in position["members"].items():
        member = Member(**facts)
        silence = (position["clock"] - member.heard) / SECOND
        is_silent = member.is_running and min(grace_seconds, SILENT_SECONDS) <= silence < _MISSED_SECONDS
        troubles.report(f"hear from sensor {name}", "it has fallen silent" * is_silent)
        notes += [f"{_ABOUT}{name}: {remark}" for remark in _remarks(member)]
    ledger.notes[:] = notes


def _remarks(member: Member) -> list[str]:
    seconds = member.offset / SECOND
    clock = f"its clock is {duration(abs(seconds))} {'behind' if seconds > 0 else 'ahead of'} the broker's"
    remarks = {
        f"{clock}, and its times are corrected": member.offset,
        f"{counted(member.late_rows, 'row')} came late, and were used all the same": member.late_rows,
        f"{counted(member.missing_messages, 'message')} never came": member.missing_messages,
    }
    return [remark for remark, applies in remarks.items() if applies]
