"""From inputs to a score file, block by block: a row for each row read, in the same order."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from redshank.features.flows import FLOW_FEATURES, flow_features
from redshank.features.kdd.stream import KDD_FEATURES, with_kdd_flows
from redshank.features.pisa import PISA_FEATURES, pisa_rows
from redshank.learn.model import Model
from redshank.pipeline.datasets import flows_of
from redshank.pipeline.run import Run
from redshank.pipeline.sorting import has_a_flow_to_a_line, is_traffic
from redshank.pipeline.trace_training import holds_traces
from redshank.respond.flow_files import publish, table_writer
from redshank.schema.dataset import ENDS, HOST, TIME
from redshank.schema.errors import FileError
from redshank.schema.ledger import Account
from redshank.schema.tables import BINS, ENDPOINTS, empty
from redshank.schema.wording import listed
from redshank.sources.ahead import ahead
from redshank.sources.formats import is_capture, refuse_if_unread
from redshank.sources.inputs import Input
from redshank.sources.tables.dataset import open_tables, read_times
from redshank.sources.tables.plan import plan_columns
from redshank.sources.tables.roles import end_columns
from redshank.sources.tables.table import LINE, Table

SCORES = pl.Schema({"score": pl.Float64, "alarm": pl.Boolean, "predicted": pl.String})
_WHO = (*ENDS, TIME)  # for the models that read sequences, or addresses and ports


def write_scores(model: Model, run: Run, path: Path) -> Counter[str | None]:
    """Returns how often each class was predicted. None stands for the rows that could not be read."""
    if holds_traces(run.inputs):
        raise FileError(run.inputs[0].account.name, "it holds system calls, and the model is for tables or traffic")
    predicted = Counter[str | None]()
    try:
        is_binned = set(model.encoder.columns) <= set(PISA_FEATURES) and any(map(is_capture, run.inputs))
        schema = pl.Schema({**_bin_keys(empty(BINS)).schema, **SCORES}) if is_binned else SCORES
        with table_writer(path, schema) as append:
            for scores in _score_bins(model, run) if is_binned else _score_inputs(model, run):
                append(scores)
                predicted.update(dict(scores["predicted"].value_counts().iter_rows()))
            refuse_if_unread(run.ledger.accounts)
            if not predicted:
                raise FileError(run.inputs[0].account.name, "it has no rows")
        run.ledger.interrupted = run.stop.is_set()
    finally:
        run.stop.set()  # frees a thread that still waits on a pipe
    return predicted


def _score_inputs(model: Model, run: Run) -> Iterator[pl.DataFrame]:
    """Every input's columns are checked before any is scored."""
    wanted = set(model.encoder.columns) - {each.name for each in model.encoder.digits}
    is_for_flows = wanted <= set(FLOW_FEATURES)
    traffic = [source for source in run.inputs if is_traffic(source, is_for_flows)]
    if traffic and (is_for_flows or wanted <= set(KDD_FEATURES)):
        return _score_flows(model, run) if is_for_flows else _score_kdd_flows(model, run)
    for source in traffic:
        if wanted <= set(PISA_FEATURES) and not source.in_folder:
            raise FileError(source.account.name, "the model has the pisa features, which are counted from a capture")
        if source.account.format not in ("CSV", "Parquet", "Argus") and not source.in_folder:
            raise _other_columns(source.account, [name for name in model.encoder.columns if name not in FLOW_FEATURES])
    run.ledger.tables_only = True
    tables = open_tables(run.inputs, run.ledger)
    return chain.from_iterable([_lined_up(model, _table_rows(model, table), table.account) for table in tables])


def _other_columns(account: Account, missing: Sequence[str]) -> FileError:
    return FileError(
        account.name, f"the model was trained on other columns; this input lacks {listed(missing, most=8)}"
    )


def _table_rows(model: Model, table: Table) -> Iterator[pl.DataFrame]:
    """Each column as the type that the model expects, whatever it looks like here."""
    found = {name: table.find(name) for name in model.encoder.columns}
    ends = end_columns(table.names) if model.encoder.digits else {}
    own = {name: column for name, column in found.items() if column} | ends
    if len(own) < len(found):
        raise _other_columns(table.account, [name for name in found if name not in own])
    numbers, texts = ([own[each.name] for each in part] for part in (model.encoder.numbers, model.encoder.categories))
    senders = _sender_columns(table) if model.history else {}
    blocks = table.blocks(set(numbers), {*texts, *senders.values(), *ends.values()} - set(numbers))
    own |= senders | {LINE: LINE}
    named = (pl.DataFrame({name: rows[column] for name, column in own.items()}) for rows in blocks)
    if senders:
        named = (_with_times(rows, table) for rows in named)
    keywords = [
        each for each in model.encoder.categories if table.published and each.name in table.published.categories
    ]
    return (rows.with_columns(_as_trained(rows[each.name], each.values) for each in keywords) for rows in named)


def _sender_columns(table: Table) -> dict[str, str]:
    plan = plan_columns(table, None)
    if not (plan.host and plan.time):
        raise FileError(table.account.name, "the model reads each host's flows, and needs a source address and a time")
    return {HOST: plan.host, TIME: plan.time}


def _with_times(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    times = read_times(rows[TIME].cast(pl.String), table)
    return rows.with_columns(**{TIME: pl.lit(None, pl.Datetime("us", "UTC")) if times is None else times})


def _as_trained(words: pl.Series, known: Sequence[str]) -> pl.Series:
    """In a published set, `TCP` is `tcp`."""
    forms = {word.lower(): word for word in known}
    others = {word: forms[word.lower()] for word in words.drop_nulls().unique() if word.lower() in forms}
    return words if all(word in known for word in others) else words.replace(others)


def _score_flows(model: Model, run: Run) -> Iterator[pl.DataFrame]:
    """Logs with a flow to a line are scored one by one. Other traffic has the rows of its flow file."""
    if all(map(has_a_flow_to_a_line, run.inputs)):
        for source in run.inputs:
            yield from _lined_up(model, _log_rows(run, source), source.account)
    else:
        score = model.stream()
        yield from (score(flow_features(flows).hstack(flows[_WHO])) for flows in ahead(flows_of(run.read(run.inputs))))


def _log_rows(run: Run, source: Input) -> Iterator[pl.DataFrame]:
    for flows in flows_of(run.read([source], lines=True)):
        yield flow_features(flows).with_columns(*flows[_WHO], flows["line"].alias(LINE))


def _score_kdd_flows(model: Model, run: Run) -> Iterator[pl.DataFrame]:
    run.ledger.note("the rows are those of `redshank flows --features kdd`: the flows in order of their start")
    batches = with_kdd_flows(run.read(run.inputs, details=True), run.settings.windows.max_state_rows, run.ledger)
    score = model.stream()
    return (score(batch["features"]) for batch in ahead(batches) if "features" in batch)


def _score_bins(model: Model, run: Run) -> Iterator[pl.DataFrame]:
    """The rows of `redshank flows --features pisa`, each after its bin and its 5-tuple."""
    parts = ((_bin_keys(rows), rows) for rows in pisa_rows(run.read(run.inputs, bins="only")))
    return (keys.hstack(model.score(rows)) for keys, rows in ahead(parts) if len(rows))


def _bin_keys(rows: pl.DataFrame) -> pl.DataFrame:
    return publish(rows.select("bin", *ENDPOINTS)).drop("format_version")


def _lined_up(model: Model, blocks: Iterable[pl.DataFrame], account: Account) -> Iterator[pl.DataFrame]:
    """The scores of the rows, with nulls in the place of each line that the reader has skipped."""
    gaps = account.gaps = deque()
    waiting = pl.Series(LINE, [], pl.Int64)  # the reader is ahead, so some gaps belong to later blocks
    score = model.stream()
    for rows in ahead(blocks):
        waiting = pl.concat([waiting, _drained(gaps)])
        if len(rows):
            is_due = waiting < rows[LINE][-1]
            scores = score(rows).with_columns(rows[LINE])
            yield pl.concat([scores, waiting.filter(is_due).to_frame()], how="diagonal").sort(LINE).drop(LINE)
            waiting = waiting.filter(~is_due)
    yield pl.DataFrame(schema=SCORES).clear(len(waiting) + len(_drained(gaps)))


def _drained(gaps: deque[Sequence[int]]) -> pl.Series:
    return pl.Series(LINE, [line for _ in range(len(gaps)) for line in gaps.popleft()], pl.Int64)
