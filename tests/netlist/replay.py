"""Replays the port inputs of one simulated operation on the RTL in Icarus, and compares the outputs."""

import subprocess

import numpy as np

from leakbench.captures.cores import lwc_words
from leakbench.captures.cores.simulation import Conditions

OUTPUTS = ("pdi_ready", "sdi_ready", "rdi_ready", "do_valid", "do_last", "do_data")
INPUTS = ("rst", "pdi_data", "pdi_valid", "sdi_data", "sdi_valid", "rdi_data", "rdi_valid", "do_ready")
BENCH = """
module replay;
  reg clk = 0;
  reg [{width}:0] stimuli [0:{last}];
  {declarations}
  integer cycle;
  {top} core (.clk(clk), {connections});
  initial begin
    $readmemb("stimuli", stimuli);
    for (cycle = 0; cycle <= {last}; cycle = cycle + 1) begin
      {{{inputs}}} = stimuli[cycle];
      #1 $display("%b", {{{outputs}}});
      clk = 1;
      #1 clk = 0;
    end
  end
endmodule
"""


def disagreements(build, operations, folder):
    """Return the cycles compared and those that differ, under random stalls.

    Every output bit counts in every cycle, except that `do_data` and `do_last` may be unknown while not valid.
    """
    ports = build.netlist.ports
    inputs, outputs = ([name for name in names if name in ports] for names in (INPUTS, OUTPUTS))
    width = sum(len(ports[name]) for name in inputs)
    reset = "1".ljust(width, "0")
    stimuli, expected = [], []
    for group in operations:
        streams = lwc_words.encode(group, build.cipher, build.interface)
        probes = [net for name in (*inputs, *outputs) for net in ports[name]]
        probed = build.simulation.run(
            [streams], group.indices, 0, Conditions(stalls=True), probes=probes
        ).probed
        rows = ["".join(np.where(bits, "1", "0")) for bits in probed[-1]]
        stimuli.append([reset] * 4 + [row[:width] for row in rows])
        expected.append([row[width:] for row in rows])

    build.sources.write(folder)
    compared, differing = 0, []
    for driven, wanted in zip(stimuli, expected, strict=True):
        seen = _run_icarus(build, inputs, outputs, driven, folder)[4:]
        handshakes = outputs.index("do_valid") + 1
        for cycle, (theirs, ours) in enumerate(zip(seen, wanted, strict=True)):
            idle = ours[handshakes - 1] == "0"
            bits = enumerate(zip(theirs, ours, strict=True))
            if not all(a == b or (a == "x" and idle and k >= handshakes) for k, (a, b) in bits):
                differing.append(compared + cycle)
        compared += len(wanted)
    return compared, differing


def _run_icarus(build, inputs, outputs, stimuli, folder):
    ports = build.netlist.ports
    kinds = {**dict.fromkeys(inputs, "reg"), **dict.fromkeys(outputs, "wire")}
    bench = BENCH.format(
        width=len(stimuli[0]) - 1,
        last=len(stimuli) - 1,
        declarations=" ".join(f"{kind} [{len(ports[name]) - 1}:0] {name};" for name, kind in kinds.items()),
        top=build.sources.top,
        connections=", ".join(f".{name}({name})" for name in kinds),
        inputs=", ".join(inputs),
        outputs=", ".join(outputs),
    )
    (folder / "replay.v").write_text(bench)
    (folder / "stimuli").write_text("\n".join(stimuli) + "\n")
    subprocess.run(
        ["iverilog", "-o", "replay", "-s", "replay", *build.sources.units, "replay.v"], cwd=folder, check=True
    )
    return subprocess.run(
        ["vvp", "-n", "replay"], cwd=folder, check=True, capture_output=True, text=True
    ).stdout.split()
