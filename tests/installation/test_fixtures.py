"""The C and Verilog that the tests and notebooks bring pass the linters too."""

import pytest

from leakbench.base.paths import FPGA, TARGETS
from tests.manual.pages import CHECKOUT
from tests.rtl.designs import core
from tests.rtl.simulation import BENCH, design_arguments, run_tool
from tests.tools import needs

TESTS = CHECKOUT / "tests"
# These need generated headers, or modules in VHDL.
INCOMPLETE = ("pebble.c", "selector_probe.c", "mixed-language", "vhdl-attributes", "vhdl-slice")


def fixtures(*patterns, folder=TESTS):
    found = sorted(path for pattern in patterns for path in folder.rglob(pattern))
    return [path for path in found if not set(path.parts) & set(INCOMPLETE)]


@needs("arm-none-eabi-gcc")
def test_c_compiles_without_warnings():
    command = ["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-ffreestanding", "-fsyntax-only"]
    # An interface fixes most of the parameters.
    command += ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]
    command += [
        f"-I{header.parent}" for name in ("crypto_aead.h", "string.h") for header in TARGETS.rglob(name)
    ]
    sources = fixtures("*.c") + fixtures("*.c", folder=CHECKOUT / "notebooks" / "examples")
    assert len(sources) > 20
    for source in sources:
        assert run_tool(*command, f"-I{source.parent}", source) == ""


@needs("verilator")
@pytest.mark.parametrize(
    "path",
    [path for path in fixtures("*.v", "core.sv", "top.sv") if path not in BENCH],
    ids=lambda path: path.name,
)
def test_verilog_passes_the_lint(path):
    files = sorted(path.parent.glob("*.sv")) if path.suffix == ".sv" else [path]
    options = ["--lint-only", "+1364-2005ext+v", "-Wno-MULTITOP", f"-I{FPGA / 'lwc'}"]
    assert run_tool("verilator", *options, *files) == ""


@needs("verilator")
def test_the_verilog_bench_passes_the_lint():
    design = design_arguments(core("acorn-128:high-speed"))
    assert run_tool("verilator", "--lint-only", "--top-module", "lwc_bench", *design, *BENCH) == ""
