from threading import Event

import pytest

from redshank.schema.ledger import Ledger
from redshank.sources.calls import read_traces
from redshank.sources.inputs import find_inputs


@pytest.fixture
def read(tmp_path):
    """Writes files into a folder and reads it, or reads a path. Gives the calls, the traces and the accounts."""

    def write_and_read(files):
        if isinstance(files, dict):
            for name, content in files.items():
                (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            files = tmp_path
        ledger = Ledger()
        return *read_traces(find_inputs([files], Event()), ledger), ledger.accounts

    return write_and_read
