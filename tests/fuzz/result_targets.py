"""What leakbench wrote earlier and reads again, and the tables that describe gadgets and cases."""

import gzip
import json
from functools import partial

import numpy as np

import leakbench
from leakbench.analysis.explain.causes import read_causes
from leakbench.captures.campaigns.case_folder import read_index
from leakbench.jobs.repair.folder import RepairFolder
from tests.fuzz.harness import Reading, Target
from tests.fuzz.mutations import TEXT
from tests.fuzz.text_targets import CIPHER, read_campaign
from tests.fuzz.trace_targets import read_traces, write_text
from tests.storage.waveforms import LABELS, TRACES

_CAUSE = {
    "kind": "unmasked",
    "file": "a.c",
    "line": 3,
    "function": "f",
    "text": "x ^= y;",
    "used_at": ["a.c:9"],
}
_CAUSE |= {"components": ["value"], "findings": 2, "blame": "source", "remedy": "Mask it."}
_INDEX = {
    "format": "leakbench-cases",
    "format_version": 1,
    "cases": [{"name": "key", "role": "case", "planned": 9}],
}
_CASES = f"""format_version = 2
target = "{CIPHER}:masked-c"
out = "run"
traces = 300
[[case]]
plan = "message"
decrypt = true
fixed = {{ key = "00112233445566778899aabbccddeeff" }}
[[control]]
masks = false
traces = 100
"""
_GADGET = """module gadget(input clk, input [1:0] a, input r, input load, output reg [1:0] y);
  always @(posedge clk) if (load) y <= a ^ {r, r};
endmodule
"""
_BLOCK = """[rtl]
sources = ["gadget.v"]
[block]
cycles = 2
secrets = { a = ["a[0]", "a[1]"] }
random = ["r"]
fixed = { load = [1, 0] }
outputs = { y = ["y[0]", "y[1]"] }
inputs_during = "0:1"
"""


def read_earlier_causes(folder):
    return Reading([repr(cause).encode() for cause in read_causes(folder / "earlier.json")])


def read_case_index(folder):
    return Reading([case.name.encode() for case in read_index(folder).cases])


def write_sums(folder):
    test = leakbench.TTest(order=2)
    test.update(TRACES, LABELS)
    test.save(folder / "sums.npz")


def read_sums(folder):
    return Reading([leakbench.TTest.load(folder / "sums.npz").result().t.tobytes()])


def write_block(folder):
    write_text("gadget.v", _GADGET, folder)
    write_text("design.toml", _BLOCK, folder)


def prove_block(folder):
    return Reading([leakbench.prove(folder / "design.toml", time_limit=1).verdict.encode()])


def write_repair(folder):
    RepairFolder(folder).write({"a.S": "nop\n"})


def open_repair(folder):
    RepairFolder(folder).check()
    return Reading()


def write_raw(folder):
    (folder / "traces.raw").write_bytes(TRACES.astype("<i2").tobytes())


def write_packed(folder):
    with gzip.open(folder / "traces.npy.gz", "wb") as file:
        np.save(file, TRACES)


_RAW = {"sample_type": "int16", "trace_length": TRACES.shape[1]}
TARGETS = {
    "causes": Target(
        partial(write_text, "earlier.json", json.dumps({"causes": [_CAUSE]})), read_earlier_causes
    ),
    "case-index": Target(partial(write_text, "cases.json", json.dumps(_INDEX)), read_case_index),
    "campaign-cases": Target(partial(write_text, "campaign.toml", _CASES), read_campaign),
    "sums": Target(write_sums, read_sums, guard="checksums"),
    "block": Target(write_block, prove_block, TEXT, files="design.toml"),
    "repair-list": Target(write_repair, open_repair, files=".leakbench-repair"),
    "raw": Target(write_raw, partial(read_traces, "traces.raw", **_RAW)),
    "gzip": Target(write_packed, partial(read_traces, "traces.npy.gz"), guard="checksums"),
}
