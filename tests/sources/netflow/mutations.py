"""Run by `test_bounds` in a process of its own, with bounds checks on."""

from contextlib import suppress

import numba
from hypothesis import given, settings
from hypothesis import strategies as st

from redshank.pipeline.run import Run
from redshank.schema.errors import FileError
from redshank.schema.settings import Settings
from tests.support.captures import START, pcap
from tests.support.exports import VARIABLE, data_set, flow, ipfix, template, v5, v9
from tests.support.headers import UDP, ethernet, ip, udp

_OPTIONS = [(1, 4, 0), (48, 1, 7), (34, 4, 100), (160, 8, START * 1000)]
_PLAIN = flow((22, 4, 5), (21, 4, 9), (48, 1, 7), (6, 1, 2), (32, 2, 0))
_RICH = flow((82, VARIABLE, b"name"), (27, 16, 1), (28, 16, 2), (154, 8, 1 << 63), (-1, 4, 9), (83, VARIABLE, b"x"))
DATAGRAMS = [
    v5((40000, 0, 0), (40001, 5, 9)),
    v9(
        template(_OPTIONS, 300, 1), data_set(_OPTIONS, number=300), template(_PLAIN, set_id=0), data_set(_PLAIN, _PLAIN)
    ),
    ipfix(
        data_set(_RICH), template(_OPTIONS, 300, 3), data_set(_OPTIONS, number=300), template(_RICH), data_set(_RICH)
    ),
]


@st.composite
def damaged(draw):
    datagram = bytearray(draw(st.sampled_from(DATAGRAMS)))
    for _ in range(draw(st.integers(0, 6))):
        datagram[draw(st.integers(0, len(datagram) - 1))] = draw(st.sampled_from([0, 1, 255]) | st.integers(0, 255))
    return bytes(datagram[: draw(st.none() | st.integers(1, len(datagram)))])


@settings(max_examples=400)
@given(st.lists(damaged(), min_size=1, max_size=4), st.booleans())
def test_damage_is_accounted_for(tmp_path, datagrams, in_capture):
    assert numba.config.BOUNDSCHECK
    frames = [ethernet(ip("10.9.0.1", "10.9.0.9", UDP, udp(50000, 2055, each))) for each in datagrams]
    (tmp_path / "input").write_bytes(pcap(enumerate(frames)) if in_capture else b"".join(datagrams))
    run, count = Run([tmp_path / "input"], Settings(), netflow=True), 0
    with suppress(FileError):
        for flows in (batch["flows"] for batch in run.batches()):
            assert (flows["start"] <= flows["end"]).all(ignore_nulls=False)
            assert not flows["src_ip"].has_nulls()
            count += len(flows)
    assert count <= run.inputs[0].account.used
    assert all(skipped > 0 for skipped in run.inputs[0].account.skipped.values())
