import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakbench.captures.simpleserial.frames import FrameError, crc8, decode_reply, encode_request
from tests.firmware.published_frames import EXCHANGES


def test_crc_check_value():
    assert crc8(b"123456789") == 0xC3


@pytest.mark.parametrize(("fields", "wire", "_"), EXCHANGES)
def test_requests_match_those_of_the_chipwhisperer_library(fields, wire, _):
    assert encode_request(*fields) == bytes.fromhex(wire)


def test_replies_of_the_stock_firmware():
    assert decode_reply(bytes.fromhex("03 72 04 02 01 03 ff 17")) == ("r", bytes.fromhex("00 01 00 ff"))
    assert decode_reply(bytes.fromhex("03 65 01 02 eb")) == ("e", b"\0")


def reply(data):
    body = bytes([ord("r"), len(data)]) + data
    stuffed = bytearray(b"\0" + body + bytes([crc8(body)]) + b"\0")
    zeros = [position for position, byte in enumerate(stuffed) if byte == 0]
    for position, following in zip(zeros, zeros[1:], strict=False):  # noqa: RUF007
        stuffed[position] = following - position
    return bytes(stuffed[:-1])


@given(st.binary(max_size=249))
def test_any_data_survives(data):
    assert decode_reply(reply(data)) == ("r", data)


@given(st.binary(min_size=1, max_size=60).filter(lambda data: 0 not in data), st.data())
def test_a_changed_data_byte_or_a_cut_is_noticed(data, draw):
    frame = bytearray(reply(data))
    with pytest.raises(FrameError):
        decode_reply(bytes(frame[: draw.draw(st.integers(0, len(frame) - 1))]))
    frame[3 + draw.draw(st.integers(0, len(data) - 1))] ^= draw.draw(st.integers(1, 255))
    with pytest.raises(FrameError):
        decode_reply(bytes(frame))


def test_too_much_data_is_not_sent():
    with pytest.raises(ValueError, match="249"):
        encode_request("a", 0, bytes(250))
