import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import leakbench
from leakbench.analysis.comparison.crossover import Crossover, find_crossovers
from leakbench.analysis.cost.result import LengthCost
from leakbench.cli import main
from tests.examples import EXAMPLES
from tests.tools import needs

CIPHER = "paef-forkskinny-128-288"
TOY = EXAMPLES / "timing-toy"


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def test_compare_sets_masked_against_unmasked(tmp_path):
    targets = [f"{CIPHER}:{name}" for name in ("table4", "fixsliced", "masked")]
    few = "--traces", 4500, "--attack-traces", 0, "--plan", "key", "--message-bytes", 16, "--ad-bytes", 0
    result = run("compare", *targets, "--board", "stm32f1", *few, "--out", tmp_path)
    table, sliced, masked = result["builds"]
    assert [build["tvla"]["verdict"] for build in result["builds"]] == ["leak", "leak", "no-leak-detected"]
    assert [build["tvla"]["noise"] for build in result["builds"]] == [40, 40, 0]
    assert {build["timing"]["verdict"] for build in result["builds"]} == {"no-leak-detected"}
    assert table["timing"]["secret_addresses"] and not sliced["timing"]["secret_addresses"]
    assert [(c["must_leak"], c["passed"]) for c in masked["tvla"]["controls"]] == [
        (True, True),
        (False, True),
    ]
    (overhead,) = result["overheads"]
    assert overhead["unmasked"] == "fixsliced on stm32f1"
    speeds = [build["cost"]["encrypt"]["cycles_per_byte"] for build in result["builds"]]
    assert overhead["ratios"]["cycles_per_byte"] == speeds[2] / speeds[1]
    assert overhead["random_bytes"] > 0
    assert f"{speeds[0]:,.1f}" in Path(result["report"]).read_text()
    assert f"{speeds[0]:,.1f}" in (tmp_path / "comparison.md").read_text()
    rows = csv.DictReader((tmp_path / "comparison.csv").read_text().splitlines())
    assert [float(row["encrypt_cycles_per_byte"]) for row in rows] == speeds


@needs("arm-none-eabi-gcc")
def test_a_sweep_builds_every_combination():
    result = leakbench.compare(TOY, board="stm32f0", compiler=["clang", "gcc"], opt="s,2", traces=100)
    assert [name.split(" on ")[1] for name in result.names] == [
        f"stm32f0 {compiler} -O{level}" for compiler in ("clang", "gcc") for level in "s2"
    ]
    assert len({build.build["sha256"] for build in result.builds}) == 4


def test_the_last_change_of_lead_is_the_crossover():
    def curve(*cycles):
        return [LengthCost(16 * number, 0, value) for number, value in enumerate(cycles)]

    curves = {"a": curve(9, 2, 3, 8), "b": curve(4, 5, 6, 7), "c": curve(20, 21, 22, 23)}
    assert find_crossovers(curves) == [Crossover("a", "b", 0, 32, 48)]


def test_cost_is_the_mean_over_one_to_eight_blocks():
    cost = run("cost", f"{CIPHER}:fixsliced")["encrypt"]
    assert [point["message_bytes"] for point in cost["by_length"]] == list(range(16, 129, 16))
    assert cost["cycles_per_byte"] == pytest.approx(
        np.mean([p["cycles"] / p["message_bytes"] for p in cost["by_length"]])
    )
    assert cost["nj_per_bit"] == pytest.approx(cost["cycles_per_byte"] * 1.9 / 8)
    assert cost["instructions_per_byte"] < cost["cycles_per_byte"]
    assert (
        run("cost", f"{CIPHER}:fixsliced", "--wait-states", 1)["encrypt"]["cycles_per_byte"]
        > cost["cycles_per_byte"]
    )


def test_a_failed_known_answer_exits_with_1(tmp_path):
    (tmp_path / "kat.txt").write_text(
        f"Count = 7\nKey = {'00' * 16}\nNonce = {'00' * 13}\nPT =\nAD =\nCT = {'00' * 16}\n"
    )
    result = run("kat", f"{CIPHER}:fixsliced", "--vectors", tmp_path / "kat.txt", status=1)
    assert (result["passed"], result["failed"], result["failures"][0]["count"]) == (0, 1, 7)
    result = run(
        "evaluate", f"{CIPHER}:fixsliced", "--vectors", tmp_path / "kat.txt", "--out", tmp_path, status=1
    )
    assert (result["verdict"], result["tvla"]) == ("invalid", None)


def test_gates_act_on_the_verdict():
    leaky = ("tvla", f"{CIPHER}:fixsliced", "--traces", 600)
    assert run(*leaky)["verdict"] == run(*leaky, "--fail-on-leak", status=1)["verdict"] == "leak"
    assert run("tvla", f"{CIPHER}:masked", "--traces", 300, "--fail-on-leak")["verdict"] == "inconclusive"
    run("tvla", f"{CIPHER}:masked", "--traces", 300, "--require-clean", status=1)
    run("tvla", f"{CIPHER}:masked", "--traces", 300, "--effect", 2, "--require-clean")


def test_a_masked_pass_in_noise_comes_with_a_warning():
    result = run("tvla", f"{CIPHER}:masked", "--traces", 300, "--effect", 2, "--noise", 40)
    assert result["verdict"] == "no-leak-detected"
    assert any("--noise 0" in warning for warning in result["warnings"])


def test_a_failed_control_makes_an_evaluation_invalid():
    result = leakbench.evaluate(
        f"{CIPHER}:masked", traces=300, effect=2, noise=2000
    )  # too loud to see masks off
    assert (result.verdict, result.tvla.verdict) == ("invalid", "invalid")
    assert [control.name for control in result.tvla.controls if not control.passed] == ["masks off"]


def test_several_fixed_sets_share_the_error_rate():
    one, three = (run("tvla", TOY, "--traces", 500, "--fixed-sets", count) for count in (1, 3))
    assert three["options"]["alpha"] == one["options"]["alpha"] / 3
    assert len({item["max_abs_t"] for item in three["sets"]}) == 3
    assert three["max_abs_t"] == max(item["max_abs_t"] for item in three["sets"])


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["kat", "paef-forkskiny-128-288:portable"], f"Did you mean {CIPHER}"),
        (["kat", f"{CIPHER}:tabel4"], "Did you mean table4"),
        (["kat", CIPHER], "Name a strategy"),
        (["kat", "paef-forkskinny-64-192:table4"], "Its strategies are: portable"),
        (["cost", f"{CIPHER}:portable", "--board", "stm32f11"], "Did you mean stm32f1"),
        (["cost", f"{CIPHER}:neon", "--board", "stm32f0"], "It builds for: zynq-a9"),
        (["evaluate", "no/such/folder"], "no file or folder"),
        (["tvla", f"{CIPHER}:portable", "--traces", 0], "Give a whole number from 1"),
        (["tvla", f"{CIPHER}:portable", "--noise", "nan"], "Give a number"),
        (["tvla", f"{CIPHER}:portable", "--plan", "random"], "no classes"),
        (["tvla", f"{CIPHER}:portable", "--labels", "x.npy"], "not to a target"),
        (["tvla", f"{CIPHER}:portable", "--bench", "fobos"], "cannot run a build for stm32f1"),
        (["tvla", "x.npy", "--noise", 3], "already captured"),
        (["report", "x.npy", "--out", "x.docx"], ".html or .pdf"),
        (["verify", "x.html"], "no evidence"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_remedy(arguments, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert advice in run(*arguments, status=2)["error"]


def test_list_and_doctor():
    assert {"stm32f0", "stm32f1"} <= {
        b for t in run("list")["targets"] if t["target"] == f"{CIPHER}:table4" for b in t["boards"]
    }
    assert all(item["found"] or item["remedy"] for item in run("doctor")["components"])


def test_help_loads_no_heavy_library():
    code = "import sys, leakbench.cli as c; c.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "matplotlib", "scipy", "leakbench._engine"} & set(loaded)
