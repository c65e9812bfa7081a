import pytest

from redshank import read_flows
from tests.support.conversations import Conversation

ACKNOWLEDGEMENT = 14 + 20 + 8  # its place in a frame


def acknowledging(number, packet):
    time, frame = packet
    return time, frame[:ACKNOWLEDGEMENT] + number.to_bytes(4) + frame[ACKNOWLEDGEMENT + 4 :]


@pytest.mark.parametrize(
    ("sequence", "flags", "number", "is_complete"),
    [
        (5000, "A", 5001, True),
        (5000, "RA", 5001, True),
        (2**32 - 1, "A", 0, True),
        (5000, "A", 5000, False),
        (5000, "FPA", 77, False),
        (5000, "R", 5001, False),
    ],
)
def test_a_handshake_is_complete_only_if_the_client_heard_the_server(capture, sequence, flags, number, is_complete):
    talk = Conversation()
    opening = [talk.up(0, "S", sequence=10), acknowledging(11, talk.down(1, "SA", sequence=sequence))]
    flows = read_flows(capture([*opening, acknowledging(number, talk.up(2, flags, sequence=11))]))
    assert flows["handshake"].to_list() == [is_complete]
