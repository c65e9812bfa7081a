import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.captures import pcap

pytest_plugins = [
    "tests.support.brokers",
    "tests.support.browsers",
    "tests.support.consoles",
    "tests.support.stores",
    "tests.support.namespaces",
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of reference captures and logs."""
    folder = os.environ.get("REDSHANK_DATA")
    if not (folder and Path(folder).is_dir()):
        pytest.skip("REDSHANK_DATA does not name the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the real command. Keywords go to `subprocess.run`, and `env` adds to the environment."""

    def run(*arguments, env=None, **options):
        command = [sys.executable, "-m", "redshank", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), **options)

    return run


@pytest.fixture
def capture(tmp_path):
    """Write (time, frame) pairs as a pcap file, or bytes as they are, and give the path."""

    def write(content, name="capture.pcap", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else pcap(content, **options))
        return path

    return write


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skipping_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skipping_in_ci((yield))


def _forbid_skipping_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI. {report.longrepr[2]}"
    return report
