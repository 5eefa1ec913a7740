import pickle
import socket
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leakbench
from leakbench.captures.benches.fobos import framing
from leakbench.captures.benches.fobos.vectors import PDI, SDI, Vector, write_hex_file
from leakbench.captures.cores import lwc_words
from leakbench.captures.cores.lwc_files import VectorFile
from leakbench.captures.cores.lwc_interface import Interface
from tests.reference_data import SAMPLES, needs_reference_data

CODES = st.lists(st.integers(-(2**31), 2**31 - 1), max_size=30) | st.just(list(range(2500)))


def read_vector_file(path):
    return [Vector.parse(bytes.fromhex(line)) for line in path.read_text().split()]


def test_a_request_is_the_documented_bytes():
    assert framing.message(0, 16) == b"9         0   \x80\x02K\x10."


@given(st.text() | st.tuples(st.text(), CODES), st.integers(2, 5))
def test_replies_decode_as_pickle_would(value, protocol):
    assert framing.decode(pickle.dumps(value, protocol)) == value


@pytest.mark.parametrize("value", [Fraction(1, 3), print, np.zeros(2), {"a": 1}, ("ok", [Fraction(1, 2)])])
@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_objects_are_refused(value, protocol):
    with pytest.raises(framing.ForbiddenPayloadError):
        framing.decode(pickle.dumps(value, protocol))


@given(st.integers(0, 40), st.integers(0, 255), st.integers(1, 41))
def test_a_damaged_payload_is_a_plain_value_or_a_known_error(position, byte, length):
    payload = bytearray(pickle.dumps(("00 11 22", [1, 500, 1023]), 4))
    payload[position % len(payload)] = byte
    with suppress(ValueError, framing.ForbiddenPayloadError):
        assert isinstance(framing.decode(bytes(payload[:length])), str | int | list | tuple)


def test_a_huge_length_is_refused_before_anything_is_read():
    near, far = socket.socketpair()
    with near, far:
        far.sendall(b"999999999 0   ")
        with pytest.raises(ValueError, match="limit"):
            framing.receive(near, 5)


def test_the_vector_in_the_fobos_2_manual():
    text = "00c0 0007 61996dc996d4ac 00c1 0007 0f7821507a22a0 0081 0007 0080 0001"
    vector = Vector.of(bytes.fromhex("61996dc996d4ac"), bytes.fromhex("0f7821507a22a0"), 7)
    assert bytes(vector) == bytes.fromhex(text)
    assert Vector.parse(bytes(vector)) == vector


@pytest.mark.parametrize("line", ["00C00004AABB", "00F00001", "0080"])
def test_a_bad_vector_is_refused(line):
    with pytest.raises(ValueError, match=r"ends inside|no instruction"):
        Vector.parse(bytes.fromhex(f"00800001{line}"))


@needs_reference_data
@pytest.mark.parametrize(
    ("sample", "count", "written"),
    [
        ("aes/key.txt", 4, "key.txt"),
        ("aes/doutFile.txt", 4, "ciphertext.txt"),
        ("xoodyak_tvla/fvrchoicefile.txt", 10, "fvrchoicefile.txt"),
    ],
)
def test_the_files_beside_a_capture_of_fobos_round_trip(tmp_path, sample, count, written):
    original, traces = SAMPLES / "fobos" / sample, np.arange(5 * count, dtype=np.uint16).reshape(count, 5)
    (tmp_path / original.name).write_bytes(original.read_bytes())
    with (tmp_path / "powerTraces.npy").open("wb") as file:
        for trace in traces:
            np.save(file, trace)
    leakbench.convert(tmp_path, tmp_path / "copy.fobos")
    lines = [
        path.read_text().replace(" ", "").lower().split()
        for path in (tmp_path / "copy.fobos" / written, original)
    ]
    assert lines[0] == lines[1]
    assert (tmp_path / "copy.fobos" / "powerTraces.npy").read_bytes() == (
        tmp_path / "powerTraces.npy"
    ).read_bytes()


@needs_reference_data
@pytest.mark.parametrize(
    "name", ["aes/dinFile.txt", "xoodyak_tvla/dinFile.txt", "xoodyak_tvla/configFile.txt"]
)
def test_vector_files_of_fobos_round_trip(tmp_path, name):
    write_hex_file(tmp_path / "copy", read_vector_file(SAMPLES / "fobos" / name))
    assert (tmp_path / "copy").read_text().split() == (SAMPLES / "fobos" / name).read_text().split()


@needs_reference_data
def test_the_fixed_class_of_a_fobos_campaign_unshares_to_its_template():
    vectors = read_vector_file(SAMPLES / "fobos" / "xoodyak_tvla" / "dinFile.txt")
    classes = (SAMPLES / "fobos" / "xoodyak_tvla" / "fvrchoicefile.txt").read_text()

    def is_template(vector, fifo, name):
        plain = lwc_words.unshare(np.frombuffer(vector.fifo(fifo), np.uint8)[None], 2, Interface())
        return plain.tobytes() == VectorFile.read(SAMPLES / "lwc" / "xoodyak_2share" / name).content()

    assert [is_template(vector, PDI, "pdi.txt") for vector in vectors] == [label == "0" for label in classes]
    assert all(is_template(vector, SDI, "sdi.txt") for vector in vectors)
