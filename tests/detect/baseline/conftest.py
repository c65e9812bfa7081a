import polars as pl
import pytest

import redshank


@pytest.fixture
def flow_file(tmp_path):
    def write(*parts):
        pl.concat(parts).sort("start", maintain_order=True).write_parquet(tmp_path / "flows.parquet")
        return tmp_path / "flows.parquet"

    return write


@pytest.fixture
def alarms(flow_file):
    """The evidence that reaches its threshold in some tables of flows, in order of time."""

    def analyse(*parts, only="baseline", **options):
        incidents = redshank.analyze(flow_file(*parts), only=only, home_net="10.0.0.0/24", **options)
        evidence = [each for incident in incidents for each in incident.evidence if not each.is_weak]
        return sorted(evidence, key=lambda each: each.start)

    return analyse
