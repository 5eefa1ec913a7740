"""Firmware that misbehaves is stopped, and arguments that make no sense are refused."""

import numpy as np
import pytest

from leakbench._engine import emulator
from tests.emulator.assembly import DEVICE, FLASH, RAM, RAM_BYTES, STACK, program

SOURCE = """
load: ldr r1, [r0]; bx lr
store: str r1, [r0]; bx lr
store_byte: strb r1, [r0]; bx lr
load_many: ldm r0!, {r1, r2}; bx lr
jump: bx r0
recurse: push {r0, lr}; bl recurse
spin: b spin
trap: udf #0
float: vadd.f32 s0, s1, s2
wide: eor r0, r1, r2; bx lr
if_then: it eq; nopeq; bx lr
compare_and_branch: cbz r0, 1f; nop; 1: bx lr
packed: uadd8 r0, r1, r2; bx lr
"""
GUARD = [(RAM + 18, RAM + 20)]


def run(core, label, argument, **options):
    """Only lane 200 gets the argument; the others get a good pointer."""
    built, arguments = program(core, SOURCE), np.full(300, RAM, np.uint32)
    arguments[200] = argument
    return built.machine().run(300, [built.call("load", RAM), built.call(label, arguments, **options)])


@pytest.mark.parametrize(
    ("core", "label", "argument", "options", "expected"),
    [
        ("cortex-m3", "load", 0x100, {}, ("unmapped", "read", 0x100)),
        ("cortex-m3", "store", RAM + RAM_BYTES - 2, {}, ("unmapped", "write", RAM + RAM_BYTES - 2)),
        ("cortex-m3", "store", FLASH, {}, ("read-only", "write", FLASH)),
        ("cortex-m0", "load", RAM + 2, {}, ("unaligned", "read", RAM + 2)),
        ("cortex-m3", "load_many", RAM + 2, {}, ("unaligned", "read", RAM + 2)),
        ("cortex-m3", "load", RAM + 16, {"guards": GUARD}, ("guard", "read", RAM + 18)),
        ("cortex-m3", "store_byte", RAM + 19, {"write_guards": GUARD}, ("guard", "write", RAM + 19)),
    ],
)
def test_a_bad_access_names_its_lane_instruction_and_address(core, label, argument, options, expected):
    with pytest.raises(emulator.Fault) as caught:
        run(core, label, argument, **options)
    fault = caught.value
    assert (fault.kind, fault.access, fault.address) == expected
    assert (fault.pc, fault.lane, fault.call) == (program(core, SOURCE)[label], 200, 1)


@pytest.mark.parametrize(
    ("label", "argument", "options"),
    [
        ("load", RAM + 2, {}),
        ("load", FLASH, {}),
        ("store", DEVICE, {}),
        ("load", RAM + 16, {"write_guards": GUARD}),
        ("store_byte", RAM + 17, {"guards": GUARD}),
        ("store_byte", RAM + 20, {"guards": GUARD}),
    ],
)
def test_the_accesses_next_to_those_are_allowed(label, argument, options):
    assert (run("cortex-m3", label, argument, **options).calls[1].instructions == 2).all()


def test_runaway_code_is_stopped():
    built = program("cortex-m4", SOURCE)

    def fault(label, *arguments, **options):
        with pytest.raises(emulator.Fault) as caught:
            built.machine().run(
                2, [built.call(label, *arguments, **options)], emulator.Recording({"value": 1})
            )
        assert caught.value.pc == built[label]
        return caught.value

    overflow = fault("recurse", stack_limit=STACK - 100)
    assert (overflow.kind, overflow.address, overflow.lr) == (
        "stack-overflow",
        STACK - 104,
        built["spin"] | 1,
    )
    assert fault("spin", instruction_limit=1000).kind == "instruction-limit"
    assert (fault("jump", 0x1001).kind, fault("jump", 0x1001).address) == ("unmapped", 0x1000)
    assert fault("jump", FLASH).kind == fault("trap").kind == fault("float").kind == "unsupported"


@pytest.mark.parametrize(
    ("label", "lacks", "has"),
    [
        ("wide", "cortex-m0", "cortex-m3"),
        ("if_then", "cortex-m0", "cortex-m3"),
        ("compare_and_branch", "cortex-m0", "cortex-m3"),
        ("packed", "cortex-m3", "cortex-m4"),
    ],
)
def test_a_core_refuses_what_it_lacks(label, lacks, has):
    run(has, label, 0)
    with pytest.raises(emulator.Fault, match="unsupported"):
        run(lacks, label, 0)


def test_code_written_at_run_time_is_executed_by_each_lane():
    built = program("cortex-m0", SOURCE)
    constants = np.arange(200, dtype=np.uint8) % 5
    code = np.stack(
        np.broadcast_arrays(constants, *np.uint8([0x20, 0x70, 0x47])), axis=1
    )  # movs r0, #n; bx lr
    result = built.machine().run(200, [emulator.Write(RAM, code), built.call("jump", RAM | 1)])
    assert np.array_equal(result.calls[0].value, constants)


@pytest.mark.parametrize(
    ("core", "code"), [("cortex-m0", "ldr r0, [sp, #20]; bx lr"), ("neorv32", "lw a0, 4(sp); ret")]
)
def test_further_arguments_go_on_the_stack(core, code):
    built, last = program(core, f"f: {code}"), np.uint32([5, 6])
    assert np.array_equal(built.machine().run(2, [built.call("f", *range(9), last)]).calls[0].value, last)


def _run(lanes, *steps, recording=None):
    return program("cortex-m0", SOURCE).machine().run(lanes, steps, recording)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: emulator.Machine("z80", []), "choose from cortex-m0"),
        (lambda: emulator.Machine("cortex-m0", [], cpu_path="mmx"), "portable"),
        (lambda: emulator.Machine("cortex-m0", [emulator.Region(0, 8), emulator.Region(4, 8)]), "overlaps"),
        (lambda: emulator.Machine("cortex-m0", [emulator.Region(0, 4, "ram", bytes(5))]), "cannot hold"),
        (lambda: emulator.Recording({"glitch": 1}), "choose from port_a"),
        (lambda: emulator.Recording({"value": 0.001}), "multiple of 0.01"),
        (lambda: emulator.Recording({"value": float("nan")}), "multiple of 0.01"),
        (lambda: emulator.Recording({"value": 0.01, "port_a": 100}), "too fine for 16-bit"),
        (lambda: emulator.Recording({"value": 1}, noise=float("nan")), "use a deviation"),
        (lambda: _run(0), "lanes"),
        (lambda: _run(1, emulator.Write(FLASH, b"x")), "no one RAM region"),
        (lambda: _run(1, emulator.Read(RAM, RAM_BYTES + 1)), "no one region"),
        (lambda: _run(2, emulator.Write(RAM, np.zeros((3, 4), np.uint8))), "3 rows for 2 lanes"),
        (lambda: _run(2, emulator.Call(FLASH, STACK, [np.zeros(3, np.uint32)])), "3 values for 2 lanes"),
        (lambda: _run(1, emulator.Call(FLASH, STACK, registers={40: 1})), "no register 40"),
        (
            lambda: _run(2, recording=emulator.Recording({}, indices=np.zeros(1, np.uint64))),
            "1 trace indices",
        ),
    ],
)
def test_bad_arguments_are_explained(action, message):
    with pytest.raises(ValueError, match=message):
        action()
