"""Pincer verification against OpenSSL's answers, at every split, on AES-NI and on the portable back end."""

import ctypes
import subprocess
from ctypes import c_size_t as Size

import pytest
from cryptography.hazmat.primitives import cmac
from cryptography.hazmat.primitives.ciphers import algorithms
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from hypothesis import given
from hypothesis import strategies as st

from leakbench.captures.benches.native.processor import available_features
from tests.block_ciphers.host_program import compiler_command
from tests.forkae.host_library import REJECTED, TOO_LONG, decrypt_nothing, encrypt

KEY, NONCE = bytes(range(16, 32)), bytes(range(12))
WITH_AESNI = {"aes"} <= (available_features() or set())
TARGETS = ["aes-cmac:portable", "aes-ccm:portable"]
TARGETS += ["aes-cmac:pincer", "aes-ccm:pincer", "aes-cmac-96:pincer", "aes-ccm-8:pincer"] * WITH_AESNI


class Mode:
    def __init__(self, target, folder):
        command, cipher = compiler_command(target, folder)
        subprocess.run([*command, "-shared", "-fPIC", "-o", folder / "mode.so"], check=True)
        self.library, self.tag_bytes, self.is_mac = (
            ctypes.CDLL(str(folder / "mode.so")),
            cipher.tag_bytes,
            cipher.kind == "mac",
        )
        self._keys = (ctypes.c_longdouble * 64)()  # aligned for AES-NI
        self.library.block_expand_key(self._keys, KEY, 3)

    def seal(self, message, ad):
        if not self.is_mac:
            return AESCCM(KEY, self.tag_bytes).encrypt(NONCE, message, ad)
        mac = cmac.CMAC(algorithms.AES(KEY))
        mac.update(message)
        return message + mac.finalize()[: self.tag_bytes]

    def open(self, sealed, ad, split=None):
        """Return the message or None. Without a split, the build's own entry point decides."""
        length = len(sealed) - self.tag_bytes
        output = ctypes.create_string_buffer(b"\xee" * length + b"guard", length + 5)
        if split is None:
            wide, ad = ctypes.c_ulonglong, b"" if self.is_mac else ad
            arguments = (sealed, wide(len(sealed)), ad, wide(len(ad)), NONCE, KEY)
            status = self.library.crypto_aead_decrypt(output, ctypes.byref(wide()), None, *arguments)
        elif self.is_mac:
            status = self.library.cmac_verify(self._keys, sealed, Size(length), sealed[length:], Size(split))
            return None if status else sealed[:length]
        else:
            status = self.library.ccm_decrypt(
                self._keys, output, sealed, Size(length), ad, Size(len(ad)), NONCE, Size(split)
            )
        assert output.raw[length:] == b"guard" and not (status and any(output.raw[:length]))
        return None if status else output.raw[:length]

    def splits(self, length):
        return [None, *range(max(-(-length // 16), self.is_mac) + 1)]


@pytest.fixture(scope="module", params=TARGETS)
def mode(request, tmp_path_factory):
    return Mode(request.param, tmp_path_factory.mktemp("mode"))


def flipped(data, bit):
    return (int.from_bytes(data) ^ 1 << bit).to_bytes(len(data))


def test_every_length_at_every_split(mode):
    for length in range(200):
        message, ad = bytes((7 * i + length) % 256 for i in range(length)), bytes(range(length % 37))
        sealed = mode.seal(message, ad)
        for split in mode.splits(length):
            assert mode.open(sealed, ad, split) == message
            assert mode.open(flipped(sealed, 13 * length % (8 * len(sealed))), ad, split) is None


@pytest.mark.parametrize("length", [0, 1, 16, 47, 64, 81])
def test_every_single_bit_forgery_at_every_split(mode, length):
    ad = b"" if mode.is_mac else b"header" * 3
    sealed = mode.seal(bytes(range(length)), ad)
    for split in mode.splits(length):
        assert not any(
            mode.open(flipped(sealed, bit), ad, split) is not None for bit in range(8 * len(sealed))
        )
        assert not any(mode.open(sealed, flipped(ad, bit), split) is not None for bit in range(8 * len(ad)))


@given(message=st.binary(max_size=300), copies=st.integers(1, 20), ad=st.binary(max_size=60), data=st.data())
def test_random_inputs(mode, message, copies, ad, data):
    message *= copies
    sealed, split = mode.seal(message, ad), data.draw(st.sampled_from(mode.splits(len(message))))
    assert mode.open(sealed, ad, split) == message
    assert mode.open(flipped(sealed, data.draw(st.integers(0, 8 * len(sealed) - 1))), ad, split) is None


@pytest.mark.parametrize("length", [0xFEFF, 0xFF00, 70_000])
def test_long_inputs_and_limits(mode, length):
    message, ad = bytes(i % 251 for i in range(length)), bytes(0 if mode.is_mac else length)
    output = ctypes.create_string_buffer(length + mode.tag_bytes)
    assert encrypt(mode.library, output, message, length, ad, len(ad), NONCE, KEY) == 0
    assert output.raw == mode.seal(message, ad) and mode.open(output.raw, ad) == message
    assert decrypt_nothing(mode.library, mode.tag_bytes - 1, 0) == REJECTED
    assert decrypt_nothing(mode.library, mode.tag_bytes, 1 << 24) == TOO_LONG
