"""From any inputs to a table to learn from. Captures and flow logs give a row for each flow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

import polars as pl

from redshank.features.flows import flow_features
from redshank.features.pisa import pisa_rows
from redshank.pipeline.run import Run
from redshank.pipeline.sorting import has_a_flow_to_a_line, is_traffic
from redshank.pipeline.traffic_rows import TrafficRows, learning_rows
from redshank.schema.dataset import ENDS, HOST, Dataset, benign_candidates
from redshank.schema.errors import DataError, FileError, UsageError
from redshank.schema.ledger import Account
from redshank.schema.protocols import ARP
from redshank.schema.tables import Batch
from redshank.schema.wording import listed
from redshank.sources.formats import is_capture
from redshank.sources.inputs import Input
from redshank.sources.labels.rules import NORMAL
from redshank.sources.tables.dataset import dataset_of, open_tables, origin_of
from redshank.sources.tables.families import attack_family
from redshank.sources.tables.labels import benign_class, commonest_first, one_spelling
from redshank.sources.tables.log_labels import labels_by_line

Classes: TypeAlias = Literal["names", "families", "binary"]
FlowReader: TypeAlias = Callable[[Run, Sequence[Input]], Iterable[pl.DataFrame]]
_AS_THEY_COME = TrafficRows()


def all_flows(run: Run, inputs: Sequence[Input]) -> Iterable[pl.DataFrame]:
    return flows_of(run.read(inputs))


def load_dataset(
    run: Run,
    label: str | None = None,
    normal: str | None = None,
    like: Dataset | None = None,
    unlabelled: FlowReader = all_flows,
    wanted: TrafficRows = _AS_THEY_COME,
) -> Dataset:
    """Tables or traffic, but not both, since their columns differ. What else lies in a folder of traffic is ignored."""
    if wanted.labels and (label is not None or normal is not None):
        raise UsageError("--label and --normal are for labels within the inputs, so they do not go with --labels")
    traffic = [source for source in run.inputs if is_traffic(source, needs_flows=bool(wanted.labels))]
    if not traffic:
        if wanted.labels or wanted.features:
            raise FileError(run.inputs[0].account.name, "--labels and --features are for traffic, and this is none")
        run.ledger.tables_only = True
        dataset = dataset_of(open_tables(run.inputs, run.ledger), label, normal, like)
        run.ledger.interrupted = run.stop.is_set()
        return dataset
    keep_only(run, run.inputs, traffic, f"it cannot be read together with traffic, such as {traffic[0].account.name}")
    is_pisa = wanted.is_pisa(any(map(is_capture, traffic)))
    if not (is_pisa or wanted.labels):
        return _traffic_dataset(run, traffic, label, normal, unlabelled)
    if label is not None or normal is not None:
        raise FileError(traffic[0].account.name, "a capture holds no labels; give a file of them with --labels")
    flows = pisa_rows(run.read(traffic, bins="only")) if is_pisa else all_flows(run, traffic)
    rows = learning_rows(run, flows, wanted, is_pisa, for_testing=like is not None)
    dataset = _unlabelled(rows, [source.account for source in traffic if source.account in run.ledger.accounts])
    return replace(dataset, labels=rows["label"], normal=NORMAL) if wanted.labels else dataset


def regroup(dataset: Dataset, classes: Classes) -> Dataset:
    """Attacks by their names, by their KDD families, or all as one class."""
    if classes == "names":
        return dataset
    if (labels := dataset.labels) is None:
        raise DataError(f"{dataset.name}: it has no labels for --classes to group")
    if classes == "binary":
        names = {name: "attack" for name in labels.unique() if name != dataset.normal}
        return replace(dataset, labels=labels.replace(names))
    if (families := attack_family(labels)).equals(labels):
        raise DataError(f"{dataset.name}: families are known only for the attack names of the KDD sets")
    return replace(dataset, labels=families)


def flows_of(batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
    """As in a flow file, ARP is no flow."""
    return (batch["flows"].filter(pl.col("proto").ne_missing(ARP)) for batch in batches if "flows" in batch)


def keep_only(run: Run, inputs: Sequence[Input], kept: Sequence[Input], cause: str) -> None:
    for source in inputs:
        if source not in kept:
            if not source.in_folder:
                raise FileError(source.account.name, cause)
            run.ledger.ignored.append(source.account.name)


def _traffic_dataset(
    run: Run, inputs: Sequence[Input], label: str | None, normal: str | None, unlabelled: FlowReader
) -> Dataset:
    found = {source: labels_by_line(source.held(), label) for source in inputs if has_a_flow_to_a_line(source)}
    if labelled := {source: labels for source, labels in found.items() if labels is not None}:
        keep_only(run, inputs, list(labelled), "it has no labelled flows, and other inputs have")
        parts = [part for source, labels in labelled.items() for part in _labelled_rows(run, source, labels)]
    elif label is not None or normal is not None:
        raise FileError(inputs[0].account.name, f"it has no labels in a column {label or 'label'!r}")
    else:
        parts = [flow_features(flows).hstack(flows.select(*ENDS, "start")) for flows in unlabelled(run, inputs)]
    rows, accounts = pl.concat(parts) if parts else pl.DataFrame(), run.ledger.accounts
    dataset = _unlabelled(rows, accounts)
    if not labelled:
        return dataset
    labels = one_spelling(rows["label"]) if normal else _one_benign_class(run, one_spelling(rows["label"]))
    return replace(dataset, labels=labels, normal=benign_class(origin_of(accounts, rows), labels, normal, "Benign"))


def _unlabelled(rows: pl.DataFrame, accounts: Sequence[Account]) -> Dataset:
    origin_of(accounts, rows)  # refuses inputs that gave no rows
    features = rows.drop(*ENDS, "start", "label", strict=False)
    left_out = {column.name: "not in this kind of input" for column in features if not column.count()}
    name = listed([Path(account.name).name for account in accounts])
    times, hosts = rows["start"], rows.get_column(HOST, default=None)
    ends = None if hosts is None else rows.select(ENDS)
    return Dataset(name, accounts[0].format, features.drop(left_out), None, None, times, left_out, hosts, ends)


def _labelled_rows(run: Run, source: Input, labels: pl.DataFrame) -> Iterator[pl.DataFrame]:
    for flows in flows_of(run.read([source], lines=True)):
        known = flows.join(labels, on="line", how="left", maintain_order="left")
        source.account.skip_lines("no label", known.filter(pl.col("label").is_null())["line"].to_list())
        known = known.drop_nulls("label")
        yield flow_features(known).hstack(known.select(*ENDS, "start", "label"))


def _one_benign_class(run: Run, labels: pl.Series) -> pl.Series:
    """Stratosphere's logs call `Background` the everyday traffic that nobody looked into."""
    names = sorted(map(str, benign_candidates(commonest_first(labels))), key=lambda name: name.lower() == "background")
    if len(names) < 2:
        return labels
    run.ledger.note(f"flows labelled {listed(names[1:])} count as {names[0]}; --normal keeps them apart")
    return labels.replace(dict.fromkeys(names[1:], names[0]))
