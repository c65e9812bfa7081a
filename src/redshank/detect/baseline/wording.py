"""Explains a signal from the flows behind it."""

import math
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from redshank.detect.baseline.counting.kernel import SPANS, TICK_SECONDS
from redshank.detect.baseline.descriptors import QUANTITIES, STATISTICS
from redshank.detect.baseline.flow_rows import PORT, SERVICE
from redshank.detect.baseline.metrics import METRICS, SCALE_NAMES, Metric
from redshank.detect.baseline.profiles import Profiles
from redshank.detect.baseline.watch import Signal
from redshank.detect.detector import Finding, summarise
from redshank.detect.outcomes import SECONDS
from redshank.schema.addresses import ADDRESS, address_text, split_halves
from redshank.schema.findings import Observation
from redshank.schema.protocols import PROTOCOL_NAMES
from redshank.schema.wording import counted, quantity

_MOSTLY, _LEAST_EXCESS = 0.8, 0.5
_LATE = timedelta(minutes=10)
_NEEDS_CONTACTS = {"is_new_channel", "is_new_service"}
_ANY_SERVICE = -1  # as the counting kernel keys a host and a peer
_VOLUMES = ("B", "packets", "queries")


class Past(NamedTuple):
    """What was known of a host before an episode."""

    records: np.ndarray
    hours: int


def metric_of(column: int) -> Metric:
    if column < len(METRICS):
        return METRICS[column]
    name, statistic = divmod(column - len(METRICS), len(STATISTICS))
    label, unit = list(QUANTITIES.items())[name]
    label = f"{STATISTICS[statistic].replace('typical', 'geometric mean')} of {label}"
    unit = "" if STATISTICS[statistic] in ("spread", "skew", "kurtosis") else unit
    return Metric(label, unit, f"opened flows to {{peers}} in which the {label} was {{amount}}")


def amount(value: float, column: int) -> str:
    metric = metric_of(column)
    if column >= len(METRICS) or metric.unit == "B":
        return quantity(natural(value, column), metric.unit)
    return counted(value, metric.unit.replace("ies", "y").removesuffix("s"))


def natural(value: float, column: int) -> float:
    """Undo the squashing of the higher moments."""
    statistic = STATISTICS[(column - len(METRICS)) % len(STATISTICS)] if column >= len(METRICS) else ""
    return math.sinh(math.log(max(value, 1e-9))) if statistic == "skew" else value - (statistic == "kurtosis")


def _rounded(value: float) -> float:
    """The last digits of a 32-bit sum depend on the order of the flows."""
    return float(f"{value:.5g}")


def flows_behind(signal: Signal, flows: pl.DataFrame, profiles: Profiles) -> Finding | None:
    """The columns of `summarise` for the flows that made most of the figure, if any of them are still at hand."""
    metric, span = metric_of(signal.column), SPANS[signal.scale]
    host = pl.lit(profiles.hosts.address(signal.slot), ADDRESS)
    is_own = pl.col("dst_ip") == host if metric.is_inbound else (pl.col("src_ip") == host) & ~pl.col("stray")
    window = profiles.time_of(signal.tick // span * span), profiles.time_of(signal.tick + 1)
    own = flows.filter(is_own, pl.col("end").is_between(window[0] - _LATE, window[1], "left"))
    in_window = own.filter(pl.col("end") >= window[0])
    own = (in_window if len(in_window) else own).with_columns(port=PORT)
    if _NEEDS_CONTACTS & set(metric.flows.meta.root_names()):
        own = _with_contacts(own, signal.tick, profiles)
    share = (span * TICK_SECONDS / SECONDS).clip(upper_bound=1) if metric.unit in _VOLUMES else 1
    own = own.filter(metric.flows, ~pl.col("to_group") if metric.within else True)
    own = own.with_columns(weight=(metric.weight * share).cast(pl.Int64))
    if own.is_empty():
        return None
    excess = max(1 - signal.usual / signal.value, _LEAST_EXCESS) if signal.value else 1
    party = "src_ip" if metric.is_inbound else "dst_ip"
    for keys in filter(None, (metric.within, (party,), ("proto", "port"))):
        totals = own.group_by(keys, maintain_order=True).agg(pl.sum("weight"))
        # A peer that was rare then may be popular now, so it is known by its figure.
        fit = -(totals["weight"] - signal.value).abs() if metric.is_rare and keys is metric.within else totals["weight"]
        top = totals[int(fit.arg_max() or 0)]
        if keys is metric.within or top["weight"].item() >= _MOSTLY * excess * float(own["weight"].sum()):
            own = own.join(top, on=keys, how="semi", maintain_order="left")
    return own.group_by(pl.lit(0)).agg(summarise("weight")).row(0, named=True)


def _recall(flows: pl.DataFrame, service: pl.Expr, profiles: Profiles) -> np.ndarray:
    columns = (*split_halves(pl.col("src_ip")), *split_halves(pl.col("dst_ip")), service)
    rows = flows.select(each.alias(str(index)) for index, each in enumerate(columns))
    return profiles.recall(rows.to_numpy(order="c", writable=True)).T


def _with_contacts(flows: pl.DataFrame, tick: int, profiles: Profiles) -> pl.DataFrame:
    _, service_since, channel_since = _recall(flows, SERVICE, profiles)
    new_since = profiles.new_since(tick)
    return flows.with_columns(is_new_service=service_since >= new_since, is_new_channel=channel_since >= new_since)


def _users_by(tick: int, address: int, flows: pl.DataFrame, profiles: Profiles) -> int:
    """How many hosts had contacted an address by then. The profiles have since counted the rest of the pane."""
    pairs = flows.filter(pl.col("dst_ip") == pl.lit(address, ADDRESS)).select("src_ip", "dst_ip").unique()
    first_ticks = _recall(pairs, pl.lit(_ANY_SERVICE, pl.Int64), profiles)[2]
    return profiles.contacted_by(address) - int(np.count_nonzero(first_ticks > tick))


def particulars(
    signal: Signal, finding: Finding, past: Past, usual_is: str, flows: pl.DataFrame, profiles: Profiles
) -> dict[str, Any]:
    """The action, summary and observations of the evidence."""
    metric, column, scale = metric_of(signal.column), signal.column, SCALE_NAMES[signal.scale]
    action = metric.deed.format(amount=amount(signal.value, column), peers=_peers(finding), service=_service(finding))
    remarks = [usual_is.format(amount(signal.usual, column), scale=scale)]
    seen, usual = (_rounded(natural(each, column)) for each in (signal.value, signal.usual))
    observations = [Observation(metric.label, seen, metric.unit, usual)]
    if column < len(METRICS) and past.hours > SPANS[signal.scale] * TICK_SECONDS // 3600:
        record, whose = float(past.records[signal.scale, column]), "that host's" if metric.is_inbound else "its"
        never = f"{whose} past has nothing of the kind"
        busiest = f"{whose} busiest {scale} before had {amount(record, column)}{_kind(metric)}"
        remarks.insert(0, busiest if record >= 1 else never)
        observations.insert(0, Observation(f"{metric.label}, against its record", seen, metric.unit, _rounded(record)))
    has_one_peer = not metric.is_inbound and finding["target_count"] == 1
    if has_one_peer and _users_by(signal.tick, finding["targets"][0], flows, profiles) == 1:
        remarks.append("no other host has contacted that address")
    if signal.hours > 1:
        remarks.append(f"it has stood out in {signal.hours} different hours")
    began = profiles.time_of(signal.tick // SPANS[signal.scale] * SPANS[signal.scale])
    span = "five minutes" if not signal.scale else f"one {scale}"
    summary = f"{action} within {span}, from {began:%H:%M}; {', '.join(remarks[:-1])}"
    summary += f", and {remarks[-1]}" if len(remarks) > 1 else remarks[-1]
    return {"action": action, "summary": summary, "observations": tuple(observations)}


def _kind(metric: Metric) -> str:
    """A record of one peer or port is not the host's total, and must not read as if it were."""
    if metric.is_rare and metric.unit == "B":
        return " to a rarely used address"
    return " of the kind" if metric.within else ""


def _peers(finding: Finding) -> str:
    has_port = finding["port_count"] == 1 and any(finding["ports"]) and finding["protocols"][0] in (6, 17)
    if finding["target_count"] > 1:
        return counted(finding["target_count"], "host") + (f" on port {finding['ports'][0]}" if has_port else "")
    address = address_text(finding["targets"][0])
    return f"{f'[{address}]' if ':' in address else address}:{finding['ports'][0]}" if has_port else address


def _service(finding: Finding) -> str:
    protocol = finding["protocols"][0]
    name = PROTOCOL_NAMES.get(protocol, f"IP protocol {protocol}")
    return f"{name} port {finding['ports'][0]}" if protocol in (6, 17) and finding["ports"] else name
