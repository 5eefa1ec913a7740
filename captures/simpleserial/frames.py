"""SimpleSerial 2.1 frames: COBS stuffing around command, length, data and CRC-8."""

MAX_DATA_BYTES = 249
_POLYNOMIAL = 0x4D


class FrameError(ValueError):
    """A frame was damaged on its way."""


def _crc_of_byte(value: int) -> int:
    for _ in range(8):
        value = (value << 1 ^ (_POLYNOMIAL if value & 0x80 else 0)) & 0xFF
    return value


_CRC_TABLE = bytes(_crc_of_byte(value) for value in range(256))


def crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = _CRC_TABLE[crc ^ byte]
    return crc


def encode_request(command: str, subcommand: int = 0, data: bytes = b"") -> bytes:
    """Return a request as it goes over the wire, with its final zero."""
    if len(data) > MAX_DATA_BYTES:
        raise ValueError(f"a frame holds {MAX_DATA_BYTES} bytes, not {len(data)}")
    body = bytes([ord(command), subcommand, len(data)]) + data
    return b"".join(bytes([len(run) + 1]) + run for run in (body + bytes([crc8(body)])).split(b"\0")) + b"\0"


def decode_reply(frame: bytes) -> tuple[str, bytes]:
    """Return the command and data of a reply, given without its final zero."""
    runs, position = [], 0
    while position < len(frame) and frame[position]:
        runs.append(frame[position + 1 : position + frame[position]])
        position += frame[position]
    body = b"\0".join(runs)
    if position != len(frame) or len(body) < 3 or body[1] != len(body) - 3:
        raise FrameError("a frame has the wrong length")
    if crc8(body):
        raise FrameError("a frame has the wrong checksum")
    return chr(body[0]), body[2:-1]
