"""`repair` on small masked programs: what it mends, what it cannot, and what it leaves alone."""

import json
import shutil
import subprocess

import pytest

import leakbench
from leakbench import LeakbenchError
from tests.assessment.toy import CLEAN, FUNCTIONS
from tests.commands import invoke
from tests.examples import EXAMPLES
from tests.repair.functions import function
from tests.tools import needs

CHI = EXAMPLES / "masked-chi" / "chi.c"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["isw_plain", "isw_barriers"])
def test_a_gadget_that_leaks_passes_after_its_repair_unless_its_masks_are_off(name, tmp_path):
    source, before = FUNCTIONS / f"{name}.c", contents(FUNCTIONS)
    assert leakbench.evaluate(source).verdict == "leak"
    result = leakbench.repair(source, out=tmp_path)
    assert (result.verdict, result.stuck) == (CLEAN, ()) and 1 < result.overhead.cycles < 1.5
    assert ("recompiled" in {fix.kind for fix in result.fixes}) == (name == "isw_plain")
    assert leakbench.evaluate(tmp_path, seed=99).verdict == CLEAN
    assert leakbench.evaluate(tmp_path, masks=False).verdict == "leak"
    assert contents(FUNCTIONS) == before


@needs("arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "make")
@pytest.mark.parametrize(
    ("board", "compiler"),
    [("stm32f0", "gcc"), ("stm32f0", "clang"), ("stm32f3", "gcc"), ("neorv32", "clang"), ("neorv32", "gcc")],
)
def test_the_folder_passes_explains_itself_and_builds_without_leakbench(board, compiler, tmp_path):
    result = leakbench.repair(CHI, define="GADGETS", board=board, compiler=compiler, out=tmp_path)
    assert result.verdict == CLEAN and {fix.kind for fix in result.fixes} <= {"wipe", "split"}
    assert all(fix.reason and fix.line and len(fix.code) > 1 for fix in result.fixes)
    assert (tmp_path / "repair.diff").read_text().count("held a related value") >= len(result.fixes) / 2
    assert json.loads((tmp_path / "repair.json").read_text())["overhead"]["cycles"] == result.overhead.cycles
    subprocess.run(["make", "-s"], cwd=tmp_path, check=True)
    assert (tmp_path / "chi.o").exists()


def test_a_cipher_of_the_catalogue_keeps_its_answers(tmp_path):
    result = leakbench.repair("speedy-5-192:masked-c", out=tmp_path)
    assert result.verdict == CLEAN and 1 < result.overhead.cycles < 1.5
    answers = leakbench.kat(tmp_path)
    assert (answers.reference, answers.failed) == ("the model", 0)


def test_assembly_that_uses_every_register_is_repaired(tmp_path):
    body = "push {r4-r11, lr}; ldm r1, {r2-r12, lr}; stm r0, {r2-r12, lr}; pop {r4-r11, pc}"
    source = function(tmp_path, "", assembly=body)
    result = leakbench.repair(source, out=tmp_path / "out")
    assert result.verdict == CLEAN and "split" in {fix.kind for fix in result.fixes}


@pytest.mark.parametrize(
    ("body", "kind", "remedy"),
    [
        ("out[0] = lb_mask(lb_barrier(lb_unmask(in[0])) * 3, random[0]);", "unmasked", "change the gadget"),
        ("if (lb_unmask(in[0]) & 1) *(volatile uint32_t *)out = random[0];", "timing", "select with a mask"),
    ],
)
def test_what_no_insertion_mends_is_stuck_with_its_line(body, kind, remedy, tmp_path):
    source = function(tmp_path, body)
    result = leakbench.repair(source, out=tmp_path / "out")
    (stuck, *_) = result.stuck
    assert (result.verdict, stuck.kind) == ("leak", kind) and remedy in stuck.remedy and stuck.line
    outcome = invoke("repair", source, "--out", tmp_path / "out", "--fail-on-leak")
    assert outcome.exit_code == 1 and stuck.place() in outcome.stdout


def test_a_secret_that_the_set_up_left_on_the_stack_is_named(tmp_path):
    source = function(tmp_path, "volatile uint32_t slots[8];\nfor (int i = 0; i < 8; i++) slots[i] = 0;")
    with (tmp_path / "f.c").open("a") as file:
        file.write(
            "void careless(uint32_t *key) { volatile uint32_t copy[8]; for (int i = 0; i < 8; i++) copy[i] = *key; }"
        )
    source.write_text(source.read_text().replace("}]", '}, { function = "careless", arguments = ["key"] }]'))
    result = leakbench.repair(source, out=tmp_path / "out")
    assert result.verdict == "leak" and "careless left at f.c" in result.stuck[0].remedy


def test_a_build_without_masks_stays_a_leak(tmp_path):
    result = leakbench.repair("paef-forkskinny-64-192:portable", out=tmp_path, traces=300)
    assert result.verdict == "leak" and "unmasked" in {one.kind for one in result.stuck}


def test_code_that_would_behave_differently_is_not_written(tmp_path):
    below_the_stack = (
        "ldr r3, [r1]; str r3, [sp, #-4]; ldr r3, [r1, #4]; str r3, [r0]; ldr r3, [sp, #-4]; str r3, [r0, #4]"
    )
    with pytest.raises(LeakbenchError, match="keeps data below the stack pointer"):
        leakbench.repair(function(tmp_path, "", assembly=f"{below_the_stack}; bx lr"), out=tmp_path / "out")
    assert not [*tmp_path.glob("out/*")]


def test_only_an_earlier_repair_is_replaced(tmp_path):
    mine = shutil.copytree(CHI.parent, tmp_path / "mine")
    before = contents(mine)
    with pytest.raises(LeakbenchError):
        leakbench.repair(mine / "chi.c", out=mine)
    assert contents(mine) == before
    for _ in range(2):
        leakbench.repair(FUNCTIONS / "isw_barriers.c", out=tmp_path / "out")
    (edited := tmp_path / "out" / "isw_barriers.S").write_text("mine")
    with pytest.raises(LeakbenchError, match="Move it away"):
        leakbench.repair(FUNCTIONS / "isw_barriers.c", out=tmp_path / "out")
    assert edited.read_text() == "mine"


@pytest.mark.parametrize("options", [{"board": "zynq-a9"}, {"board": "host"}])
def test_other_processors_are_refused(options, tmp_path):
    with pytest.raises(LeakbenchError, match="Cortex-M and RV32"):
        leakbench.repair("paef-forkskinny-64-192:portable", out=tmp_path, **options)
