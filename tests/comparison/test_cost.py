"""The cost of a user's own message, and the events behind the energy of a Cortex-M0."""

import subprocess
from collections import Counter
from itertools import pairwise

import pytest
from unicorn import UC_HOOK_CODE, UC_HOOK_MEM_READ, UC_HOOK_MEM_WRITE

import leakbench
from leakbench.jobs.cost.profile import events_of
from tests.commands import invoke, refusal
from tests.emulator import replay
from tests.examples import EXAMPLES
from tests.subjects import open_campaign
from tests.tools import needs

C = "paef-forkskinny-128-288"


def events_on_unicorn(monkeypatch, target, options):
    """Return the events of the call that encrypts."""
    calls, call = {}, replay._call

    def counted(unicorn, *arguments):
        ran, seen = [], Counter()
        hooks = {
            UC_HOOK_CODE: lambda cpu, address, size, _: ran.append((address, size)),
            UC_HOOK_MEM_READ: lambda cpu, _, at, *rest: seen.update(
                ["flash_reads" if at < 0x2000_0000 else "ram_reads"]
            ),
            UC_HOOK_MEM_WRITE: lambda *_: seen.update(["ram_writes"]),
        }
        handles = [unicorn.cpu.hook_add(kind, hook) for kind, hook in hooks.items()]
        unicorn.cpu.ctl_flush_tb()
        call(unicorn, *arguments)
        for handle in handles:
            unicorn.cpu.hook_del(handle)
        opcodes = [int.from_bytes(unicorn.cpu.mem_read(address, 2), "little") for address, _ in ran]
        seen["multiplies"] = sum(opcode >> 6 == 0b0100001101 for opcode in opcodes)
        seen["instructions"] = len(ran) - seen["multiplies"]
        jumps = [after != address + size for (address, size), (after, _) in pairwise([*ran, (None, 0)])]
        seen["taken_branches"] = sum(
            jump or opcode >> 11 == 0b11100 for jump, opcode in zip(jumps, opcodes, strict=True)
        )
        calls[arguments[0] & ~1] = seen

    monkeypatch.setattr(replay, "_call", counted)
    with replay._replaying(), open_campaign(target, board="stm32f0", traces=2, **options) as campaign:
        campaign.bench.run(campaign.operations(0, 1))
    build = campaign.bench.build
    return calls[build.elf.symbols[build.entry_point("encrypt")].address & ~1]


@pytest.mark.parametrize(
    ("target", "options", "common"),
    [
        (f"{C}:table4", {"wait_states": 1}, "flash_reads"),
        (f"{C}:masked", {}, "ram_writes"),
        (EXAMPLES / "timing-toy", {"define": "MULTIPLY"}, "multiplies"),
    ],
)
def test_the_events_are_those_that_unicorn_counts(monkeypatch, target, options, common):
    with open_campaign(target, board="stm32f0", traces=2, **options) as campaign:
        ours = events_of(campaign.bench.processor.usage(campaign.operations(0, 1)))
    assert Counter(vars(ours)) == events_on_unicorn(monkeypatch, target, options)
    assert getattr(ours, common) > 0


def test_energy_follows_the_published_row_for_the_clock_and_the_wait_states():
    result = leakbench.cost(
        f"{C}:bytetable", board="stm32f0", clock=48e6, wait_states=1, lengths=8, ad_lengths=4
    )
    (point,) = result.encrypt.by_length
    row = (0.816331, 2.014612, 1.372157, 1.402116, 0.835035, 1.250446)
    expected = sum(count * each for count, each in zip(vars(point.events).values(), row, strict=True))
    assert (point.microjoules, point.microseconds) == pytest.approx((expected / 1000, point.cycles / 48))
    assert not any("energy" in warning for warning in result.warnings)
    assert "at 20 MHz" in leakbench.cost(f"{C}:bytetable", board="stm32f0", clock=8e6).warnings[-1]


def test_a_users_message_is_printed_with_its_time_and_energy():
    options = {"lengths": 8, "ad_lengths": 4, "clock": 1e6}
    result = leakbench.cost(f"{C}:bytetable", nj_per_cycle=2.5, **options)
    (point,) = result.encrypt.by_length
    assert (point.microseconds, point.microjoules) == pytest.approx((point.cycles, point.cycles * 2.5e-3))
    assert sum(one.cycles for one in result.encrypt.by_function) == point.cycles
    sizes = [cost.rom_bytes for cost in (result.encrypt, result.decrypt)]
    assert max(sizes) < result.rom_bytes < sum(sizes)
    text = " ".join(
        invoke("cost", f"{C}:bytetable", "--length", 8, "--ad-length", 4, "--clock", "1e6").stdout.split()
    )
    assert f"encrypt 8 4 {point.cycles:,.0f} {point.cycles:,.0f} " in text and "4.6 mA at 3.3 V" in text
    assert "board" in refusal("cost", f"{C}:bytetable", "--nj-per-cycle", "stm32=1")


@needs("arm-none-eabi-gcc")
@pytest.mark.parametrize(("target", "board"), [(f"{C}:table4", "stm32f0"), (f"{C}:masked", "stm32f1")])
def test_an_export_compiles_with_plain_gcc_and_gives_its_known_answers(tmp_path, target, board):
    leakbench.export(target, board=board, out=tmp_path / "out")
    subprocess.run(
        ["arm-none-eabi-gcc", "@flags.txt", "-c", "@sources.txt"], cwd=tmp_path / "out", check=True
    )
    result = leakbench.kat(tmp_path / "out", compiler="gcc")
    assert (result.failed, result.passed > 100, result.reference) == (0, True, "the model")
