"""The whole assessment finds each mistake that one campaign passes, and passes the code without it."""

import pytest

import leakbench
from tests.assessment.toy import CLEAN, FUNCTIONS, TOY, codes, evaluate_toy, files


def test_the_clean_toy_passes_in_every_direction_and_with_every_input():
    result = evaluate_toy()
    assert (result.verdict, result.findings, result.not_covered) == (CLEAN, (), ())
    cases = result.to_json()["cases"]
    assert {case["verdict"] for case in cases} == {CLEAN}
    assert {case["plan"] for case in cases} == {"key", "nonce", "ad", "message", "tag", "secrets", "forgery"}
    assert {(case["direction"], case["fixed_values"]) for case in cases} == {
        (direction, values) for direction in ("encrypt", "decrypt") for values in ("seeded", "zeros", "ones")
    }
    assert {0, 1} <= {min(case["message_bytes"], 1) for case in cases}
    assert result.assessment.measurements[0].controls[0].verdict == "leak"


@pytest.mark.parametrize(
    "macros",
    [
        "WHEN=decrypt",
        "WHEN=adlen>0",
        "WHEN=mlen>16",
        "WHEN=mlen%4",
        "WHEN=mlen==77&&decrypt",
        "WHEN=1 PLAINTEXT",
        "WHEN=adlen==0&&mlen%8==0&&decrypt PLAINTEXT",
        "WHEN=1 KEY_BYTE=6",
        "WHEN=1 KEY_BYTE=14",
        "WHEN=adlen==9 KEY_BIT=17",
    ],
)
def test_a_secret_in_the_clear_on_any_path_is_found(macros):
    result = evaluate_toy(macros)
    assert (result.verdict, result.tvla.verdict, result.explain.verdict) == ("leak",) * 3
    assert result.cases[-1].verdict == "leak"
    assert "plant.S" in result.reason
    assert files(result.findings[:1]) == {"plant.S"}


@pytest.mark.parametrize(
    ("macro", "components"), [("COMPARE", {"compare", "flags"}), ("SHARED_BUS", {"shared_bus"})]
)
def test_components_that_the_summed_traces_leave_out_count(macro, components):
    result = evaluate_toy(f"WHEN=1 {macro}")
    assert result.verdict == "leak"
    assert {finding.component for finding in result.findings} == components
    assert "plant.S" in files(result.findings)
    assert not result.tvla.crossings.any()


@pytest.mark.parametrize("condition", ["adlen==3&&mlen==9", "mlen==0", "mlen==41&&adlen==70"])
def test_a_mistake_on_one_path_of_the_untraced_sharing_is_found(condition):
    assert evaluate_toy(f"UNSHARED_WHEN={condition}").verdict == "leak"


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("adlen==5", "leak"),
        ("(mlen==41)&(adlen==70)", "leak"),
        ("((mlen^93)-1)>>8&1", "leak"),
        ("mlen==100000", CLEAN),
    ],
)
def test_a_mistake_that_lengths_choose_without_a_branch_is_found(condition, verdict):
    assert evaluate_toy(f"CHOSEN_WHEN={condition}").verdict == verdict


def test_a_finding_names_its_bits():
    findings = evaluate_toy("WHEN=1 KEY_BIT=17").findings
    assert {finding.bits for finding in findings} == {1 << 17}
    assert findings[0].effect == pytest.approx(0.5, abs=0.1)


def test_related_shares_in_one_word_leave_no_pass():
    result = evaluate_toy("WHEN=1 ONE_WORD")
    assert result.verdict == "inconclusive"
    assert "shares lie in one word at plant.S" in result.reason
    assert {finding.kind for finding in result.findings} == {"shares-in-one-word"}


def test_a_tag_difference_in_the_clear_is_found():
    result = evaluate_toy("PLAIN_TAG_CHECK")
    assert (result.verdict, result.findings[0].function) == ("leak", "join")


@pytest.mark.parametrize(("planted", "verdict"), [("", CLEAN), ("WHEN=decrypt KEY_BYTE=7", "leak")])
def test_a_random_delay_is_no_leak_and_hides_none(planted, verdict):
    result = evaluate_toy(f"RANDOM_DELAY {planted}")
    assert (result.verdict, result.timing.verdict) == (verdict, CLEAN)
    assert "random-time" in codes(result)


def test_constant_masks_leak():
    result = evaluate_toy("MASK=0x1234567u")
    assert result.verdict == "leak"
    assert any("masks never change" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("zero_value", "leak"), ("isw_plain", "leak"), ("isw_barriers", "leak"), ("rejection_sampling", CLEAN)],
)
def test_single_functions(name, verdict):
    result = leakbench.evaluate(FUNCTIONS / f"{name}.toml")
    assert (result.verdict, result.timing.verdict) == (verdict, CLEAN)
    assert result.tvla.n_traces > 0
    assert files(result.findings) <= {f"{name}.c"}


def test_the_values_of_an_and_with_barriers_are_masked():
    assert leakbench.evaluate(FUNCTIONS / "isw_barriers.toml", model="value").verdict == CLEAN


def test_one_campaign_says_that_it_is_one():
    result = leakbench.tvla(TOY, define="WHEN=decrypt", traces=4000)
    assert result.verdict == CLEAN
    assert "one campaign: encryption under plan key" in result.reason
