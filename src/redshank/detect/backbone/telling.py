"""The words and the picture for an episode."""

from datetime import UTC, datetime, timedelta
from typing import Any

from redshank.detect.backbone.episodes import Episode
from redshank.detect.detector import Finding, hosts_phrase, seconds_of
from redshank.schema.addresses import address_text
from redshank.schema.findings import MOST_PARTIES, Chart, Traffic
from redshank.schema.wording import counted, duration, listed

_EPOCH = datetime.fromtimestamp(0, UTC)


def parties(finding: Finding, episode: Episode) -> dict[str, Any]:
    """The fields of the evidence that say who did what. Where the senders' addresses prove nothing, none is blamed."""
    address = address_text(episode.address)
    if episode.role == "source":
        return {"action": f"sent unusual traffic to {hosts_phrase(finding)}"}
    is_forged = finding["source_count"] > MOST_PARTIES and 2 * finding["answered"] < finding["flows"]
    if episode.role == "target" and not is_forged:
        return {"action": f"sent unusual traffic to {address}"}
    return {
        "actor": address,
        "action": "was the target of unusual traffic, perhaps forged",
        "sources": (),
        "source_count": 0,
        "targets": (address,),
        "target_count": 1,
        "traffic": Traffic((episode.address,)),
    }


def summary(finding: Finding, episode: Episode, is_vote: bool) -> str:
    address, others = address_text(episode.address), counted(finding["source_count"], "address")
    packets = counted(finding["packets"], "packet")
    if episode.role == "echo" and episode.side == "src_ip":
        what = f"{address} got {packets} from {hosts_phrase(finding)} in reply to nothing seen here"
    elif episode.role == "echo":
        what = f"{address} sent {packets} to {others} in reply to nothing seen here"
    else:
        what = f"{address} exchanged {packets} with {hosts_phrase(finding) if episode.role == 'source' else others}"
        what += f" on {counted(finding['port_count'], 'port')}" if finding["port_count"] > 1 else ""
        what += f", in {counted(finding['flows'], 'new flow')}," if finding["flows"] > 1 else ""
    why = [f"{each.method}: {each.words}" if is_vote else each.words for each in episode.reasons]
    named = [f"named by {listed([each.method for each in episode.reasons], most=4)}"] if is_vote else []
    return "; ".join([f"{what} over {duration(seconds_of(finding))}", *named, *why])


def chart(episode: Episode, tick: int, bin_seconds: float) -> Chart:
    times = tuple(_EPOCH + timedelta(microseconds=each * tick) for each in episode.packets)
    title = f"Packets of the unusual traffic, per {duration(bin_seconds)}"
    return Chart("bars", title, "packets", times, tuple(episode.packets.values()))
