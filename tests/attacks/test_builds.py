"""Attacks on simulated firmware and cores."""

import pytest

from leakbench import capture, cpa
from leakbench.captures.options import PlanOptions
from leakbench.jobs.attacks.builds import attack_effort
from tests.subjects import subject

FORKAE = "paef-forkskinny-128-192"


@pytest.mark.parametrize(
    ("target", "traces"),
    [
        (f"{FORKAE}:table4", 500),
        (f"{FORKAE}:portable", 1000),
        (f"{FORKAE}:fixsliced", 3000),
        (f"{FORKAE}:parallel", 20_000),
        ("romulus-n:portable", 2000),
        ("skinny-aead-m1:fixsliced", 3000),
        ("ascon-aead128:portable", 3000),
        ("gift-cofb:fixsliced", 3000),
        ("aes-128:table", 300),
    ],
)
def test_an_unmasked_build_gives_up_its_key(target, traces):
    result = cpa(target, traces=traces, noise=0)
    assert (result.verified, result.checked_by) == (True, "the recorded output")


def test_masks_are_what_protects_the_masked_build(tmp_path):
    capture(f"{FORKAE}:masked", out=tmp_path, plan="random", traces=3000, rounds="0:3", masks=False)
    assert cpa(tmp_path).verified
    assert cpa(f"{FORKAE}:masked", traces=3000).log2_rank > 110


def test_two_shares_fall_to_the_second_order_only():
    first = cpa(f"{FORKAE}:masked-c", model="value", traces=8000)
    second = cpa(f"{FORKAE}:masked-c", model="value", traces=8000, rounds="1:3", order=2, pair_distance=32)
    assert first.log2_rank > 110 and second.log2_rank < first.log2_rank - 40


def test_the_effort_tells_builds_apart():
    def effort(strategy, traces):
        with subject(f"{FORKAE}:{strategy}") as opened:
            return attack_effort(opened, PlanOptions(traces=traces), repeats=3, noise=0)

    tables, masked = effort("table4", 2000), effort("masked", 500)
    assert 8 < tables.low <= tables.traces_to_key <= tables.high < 500 and tables.noise == 0
    assert (masked.traces_to_key, masked.tried) == (None, 500)
    with subject("aes-cmac:portable") as opened:
        assert attack_effort(opened) is None


def test_a_wrong_guess_that_predicts_another_leak_does_not_keep_the_key_away():
    effort = cpa("paef-forkskinny-128-288:table4", board="stm32f0", noise=5, traces=512, repeats=5).effort
    assert None not in effort.runs
