"""The exact comparison of branches, addresses and variable-time operands."""

import numpy as np
import pytest

from tests.emulator.assembly import RAM, program

LANES = 700
SECRET = np.random.default_rng(2).integers(0, 1 << 32, LANES, dtype=np.uint32)
ARM = """
steady: movs r2, #8; 1: ldr r3, [r1, r2]; cmp r0, r3; it lo; eorlo r0, r3; subs r2, #1; bne 1b; bx lr
near: and r0, #15; near_load: ldrb r0, [r1, r0]; bx lr
straddles: and r0, #3; adds r0, #26; straddling_load: ldr r0, [r1, r0]; bx lr
far: and r0, #0x20; far_store: strd r0, r0, [r1]; add r1, r0; far_load: ldm r1, {r2, r3}; bx lr
conditional: lsls r0, #31; it mi; conditional_load: ldrmi r0, [r1]; bx lr
switch: and r0, #1; table: tbb [pc, r0]; .byte 1, 2; nop; bx lr
multiplies: multiply: umull r2, r3, r0, r1; udiv r2, r1, r1; bx lr
divides: divide: udiv r2, r1, r0; bx lr
balanced: lsls r0, #31; fork: bmi 1f; nop; b 2f; 1: nop; nop; 2: bx lr
reads: ldr r3, [r1, r3]; bx lr
several: push {r4, lr}; movs r4, #8
1:  lsrs r0, #1; in_loop: bcc 2f; movs r3, #4; bl reads
2:  movs r3, #8; bl reads; subs r4, #1; bne 1b
    uxtb r0, r0; afterwards: ldrb r0, [r1, r0]; pop {r4, pc}
"""


def findings(core, label, secret=SECRET, source=ARM, **options):
    built = program(core, source)
    return built, built.machine().audit(len(secret), [built.call(label, secret, RAM, **options)])[1]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("steady", []),
        ("near", [("address", "near_load", 1)]),
        ("straddles", [("address", "straddling_load", 1)]),
        ("far", [("address", "far_load", 1)]),
        ("conditional", [("branch", "conditional_load", 1)]),
        ("switch", [("branch", "table", 1), ("address", "table", 1)]),
        ("multiplies", [("variable-time", "multiply", 1)]),
        ("divides", [("variable-time", "divide", 1)]),
        ("balanced", [("branch", "fork", 1)]),
        ("several", [("branch", "in_loop", 8), ("address", "afterwards", 1)]),
    ],
)
def test_each_dependence_is_named_and_nothing_else(label, expected):
    built, found = findings("cortex-m3", label)
    assert found == [(kind, built[site], count) for kind, site, count in expected]
    assert findings("cortex-m3", label, np.full(LANES, SECRET[0]))[1] == []


@pytest.mark.parametrize("label", ["near", "balanced", "divides"])
def test_a_difference_only_between_groups_or_in_one_lane_is_found(label):
    for secret in (np.arange(LANES) >= 512, np.arange(LANES) == LANES - 1):
        assert len(findings("cortex-m3", label, secret.astype(np.uint32))[1]) == 1


def test_what_takes_variable_time_depends_on_the_core():
    assert findings("cortex-m4", "multiplies")[1] == []
    built, found = findings(
        "neorv32", "f", source="f: sll a2, a0, a1; mul a2, a0, a0; shift: sll a2, a1, a0; ret"
    )
    assert found == [("variable-time", built["shift"], 1)]


def test_calls_that_are_not_recorded_are_not_audited():
    assert findings("cortex-m3", "several", record=False)[1] == []
