"""Small files of each format, written by its own library or from its documented layout."""

import struct

import h5py
import numpy as np
import scipy.io
import trsfile
from trsfile.parametermap import TraceParameterMap
from trsfile.traceparameter import ByteArrayParameter

_RANDOM = np.random.default_rng(5)
TRACES = _RANDOM.integers(-2000, 2000, (12, 40)).astype(np.int16)
PLAINTEXTS = _RANDOM.integers(0, 256, (12, 16)).astype(np.uint8)
LABELS = np.array([0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1], np.uint8)


def packed(size, order, *items):
    block = bytearray(size)
    for offset, kinds, *values in items:
        struct.pack_into(order + kinds, block, offset, *values)
    return bytes(block)


def write_npy(path):
    with path.open("wb") as file:
        np.save(file, TRACES)


def write_npy_by_columns(path):
    with path.open("wb") as file:
        np.save(file, np.asfortranarray(TRACES.astype(">i2")))


def write_fobos(path):
    with path.open("wb") as file:
        for trace in TRACES:
            np.save(file, trace)


def write_npz(path):
    with path.open("wb") as file:
        np.savez_compressed(file, plaintext=PLAINTEXTS, measured=TRACES, labels=LABELS)


def write_ascad(path):
    metadata = np.zeros(12, [("plaintext", "u1", 16), ("desync", "u4", 1)])
    metadata["plaintext"] = PLAINTEXTS
    with h5py.File(path, "w") as file:
        for group, count in (("Profiling_traces", 12), ("Attack_traces", 5)):
            file[f"{group}/traces"], file[f"{group}/metadata"] = TRACES[:count], metadata[:count]
            file[f"{group}/labels"] = PLAINTEXTS[:count, 2]


def write_matlab(path, version="5"):
    with path.open("wb") as file:
        scipy.io.savemat(file, {"traces": TRACES, "plaintext": PLAINTEXTS, "labels": LABELS}, format=version)


def write_matlab4(path):
    write_matlab(path, "4")


def write_matlab_structure(path):
    content = {
        "run": {"note": "text", "traces": TRACES, "plaintext": PLAINTEXTS, "cell": np.array([1, "a"], object)}
    }
    with path.open("wb") as file:
        scipy.io.savemat(file, content, do_compression=True)


def write_matlab73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["traces"], file["plaintext"] = TRACES.T, PLAINTEXTS.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_trs(path):
    with trsfile.trs_open(str(path), "w", engine="TrsEngine") as file:
        for trace, plaintext in zip(TRACES, PLAINTEXTS, strict=True):
            parameters = TraceParameterMap({"PLAINTEXT": ByteArrayParameter(plaintext.tobytes())})
            file.append(trsfile.Trace(trsfile.SampleCoding.SHORT, trace, parameters))


def write_lecroy(path, order="<", traces=TRACES, gain=0.5):
    times = 16 * len(traces)
    items = [(0, "8s", b"WAVEDESC"), (16, "10s", b"LECROY_2_3"), (32, "2h", 1, order == "<")]
    items += [(36, "4i", 346, 0, 0, times), (60, "i", traces.nbytes), (144, "i", len(traces))]
    items += [(156, "2f", gain, 1.0), (176, "f", 2.0**-30)]
    path.write_bytes(
        b"#9000000000" + packed(346 + times, order, *items) + traces.astype(order + "i2").tobytes()
    )


def write_lecroy_big_endian(path):
    write_lecroy(path, ">")


def write_fastframe(path):
    start = 838 + 11 * 54
    items = [(0, "10s", b"\x0f\x0f:WFM#003"), (15, "Bi", 2, start), (72, "I", 11), (122, "i", 2)]
    items += [(168, "2d", 0.5, -1.0), (488, "d", 2.0**-30), (822, "3I", 32, 112, 144)]
    path.write_bytes(packed(start, "<", *items) + np.pad(TRACES, ((0, 0), (16, 16))).tobytes())


def write_isf(path):
    header = b':WFMP:BYT_N 2;NR_P 40;BN_F RI;BYT_O MSB;WFI "a;b";XIN 1E-6;YMU 0.5;YOF 4;YZE 1.0;:CURV #280'
    path.write_bytes(header + TRACES[0].astype(">i2").tobytes())


def write_keysight(path):
    content = b"AG10" + struct.pack("<2I", 0, 24)
    for name, traces in ((b"1", TRACES), (b"2", -TRACES)):
        for trace in traces:
            content += packed(140, "<", (0, "4I", 140, 1, 1, 40), (32, "d", 1e-6), (112, "16s", name))
            content += struct.pack("<IHHI", 12, 1, 4, 160) + trace.astype("<f4").tobytes()
    path.write_bytes(content)


def write_csv(path):
    np.savetxt(path, TRACES, fmt="%d", delimiter=",")


WRITERS = {
    name.removeprefix("write_"): writer for name, writer in globals().items() if name.startswith("write_")
}
