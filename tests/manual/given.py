"""What the manual's reader has already: files of their own, and objects that drive their bench."""

import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import leakbench
from leakbench.base.ciphers import find_cipher
from tests.assessment.toy import TOY

_RANDOM = np.random.default_rng(0)
_LABELS = _RANDOM.integers(0, 2, 600)
_TRACES = _RANDOM.normal(size=(600, 200)).astype(np.float32) + np.outer(_LABELS, np.arange(200) == 70).astype(
    np.float32
)
_KEY = np.arange(16, dtype=np.uint8)


def _encrypt(key, message):
    key, message, none = (np.frombuffer(part, np.uint8)[None] for part in (key, message, b""))
    return find_cipher("aes-128").model.encrypt(key, none, none, message).tobytes()


def _aes_traces(_):
    leakbench.capture("aes-128:table", plan="random", rounds="0:1", noise=1, traces=300, out="aes.zarr")
    with leakbench.open_traces("aes.zarr") as traces:
        batch = traces.read(0, 300)
    np.save("aes.npy", batch.samples)
    np.save("textin.npy", batch.fields["message"])


def _aes_image(name):
    source = """
    void aes_expand_key(char *keys, const char *key) { for (int i = 0; i < 176; i++) keys[i] = key[i % 16]; }
    void aes_encrypt(const char *keys, char *block) { for (int i = 0; i < 176; i++) block[i % 16] += keys[i]; }
    """
    command = [
        "arm-none-eabi-gcc",
        "-mcpu=cortex-m4",
        "-mthumb",
        "-O2",
        "-g",
        "-nostdlib",
        "-Wl,-e,aes_encrypt",
    ]
    subprocess.run([*command, "-xc", "-", "-o", name], input=source, text=True, check=True)


def _measured(name):
    leakbench.capture("notebooks/examples/timing-toy", traces=300, noise=1, out=name)


def _timings(name):
    classes = _RANDOM.integers(0, 2, 3000)
    np.savetxt(name, np.column_stack([classes, _RANDOM.normal(1000 + 20 * classes, 10)]), "%d", ",")


_FILES = {
    "notebooks/": leakbench.copy_notebooks,
    "my-masked-cipher": lambda name: shutil.copytree(TOY, name),
    "traces.npy": lambda name: np.save(name, _TRACES),
    "labels.txt": lambda name: np.savetxt(name, _LABELS, "%d"),
    "fixed.npy": lambda name: np.save(name, _TRACES[_LABELS == 0]),
    "random.npy": lambda name: np.save(name, _TRACES[_LABELS == 1]),
    "shunt.npy": lambda name: np.save(name, 0.25 + _TRACES / 100),
    "aes.npy": _aes_traces,
    "aes.elf": _aes_image,
    "measured.zarr": _measured,
    "times.csv": _timings,
}
NAMES = {
    "scope": SimpleNamespace(arm=lambda: None, read=lambda: _RANDOM.normal(size=50)),
    "target": SimpleNamespace(encrypt=_encrypt),
    "my_batches": [(_TRACES[:300], _LABELS[:300]), (_TRACES[300:], _LABELS[300:])],
}


def _other_bench(name):
    test = leakbench.TTest(order=2)
    test.update(_RANDOM.normal(size=_TRACES.shape).astype(np.float32), _LABELS)
    test.save(name)


def supply(example):
    """Make the files that an example names."""
    for name, make in (_FILES | {"other-bench.npz": _other_bench}).items():
        if name in example and not Path(name).exists():
            make(name)
