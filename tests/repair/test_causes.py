"""Findings by cause, and the header that removes the compiler's."""

import json

import numpy as np
import pytest

import leakbench
from leakbench import LeakbenchError
from leakbench.captures.options import BenchOptions, BuildOptions, PlanOptions
from leakbench.captures.subject import Subject
from tests.examples import EXAMPLES
from tests.repair.functions import BODY_LINE, function

CHI = EXAMPLES / "masked-chi" / "chi.c"
GADGETS = """out[0] = lb_and(in[0], in[1], random[0]);
out[1] = lb_or(in[2], lb_not(in[3]), random[1]);
out[2] = lb_and(in[4], lb_xor(in[4], in[5]), random[2]);
out[3] = lb_rotate_left(lb_refresh(in[0], random[3]), 7);
out[4] = lb_xor_public(lb_and_public(in[1], 0xff00), 5);
out[5] = lb_and(in[2], in[2], random[4]);"""


def test_gcc_names_lines_inside_the_macro_too():
    assert any(
        "a.share[0] &" in one.text and one.used_at for one in leakbench.explain(CHI, compiler="gcc").causes
    )


def test_the_compiler_is_blamed_at_a_line_inside_the_macro():
    first, *_ = leakbench.explain(CHI).causes
    assert (first.kind, first.blame, first.function) == ("unmasked", "compiler", "chi")
    assert "share[1]" in first.text and first.text in " ".join(
        CHI.read_text().split("\n")[first.line - 1].split()
    )
    assert "AND(product" in CHI.read_text().split("\n")[int(first.used_at[0].rpartition(":")[2]) - 1]


def test_the_source_is_blamed_once_for_all_that_follows_from_its_mistake(tmp_path):
    body = "uint32_t x = in[0].share[0] ^ in[0].share[1];\nx = lb_barrier(x) * 5;\n"
    body += "out[0] = lb_mask(lb_barrier(x), random[0]);"
    result = leakbench.evaluate(function(tmp_path, body))
    (cause,) = [one for one in result.explain.causes if one.kind == "unmasked"]
    assert (cause.line, cause.blame) == (BODY_LINE, "source") and cause.findings > 2
    assert cause is result.explain.causes[0]


def test_two_runs_are_compared_although_lines_have_moved(tmp_path):
    join, copy = "out[1].share[0] = in[1].share[0] ^ in[1].share[1];", "out[0] = in[0];"
    earlier = leakbench.explain(function(tmp_path, f"{copy}\n{join}"))
    (saved := tmp_path / "earlier.json").write_text(json.dumps(earlier.to_json()))
    other = "out[2].share[0] = in[2].share[1] | in[2].share[0];"
    changes = leakbench.explain(function(tmp_path, f"\n\n{copy}\n{other}"), since=saved).changes
    texts = [{one.text for one in causes} for causes in (changes.mended, changes.new, changes.remaining)]
    assert texts == [{join}, {other}, {copy}]


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"causes": [{"kind": 1}]}', '{"explain": 5}', "null"])
def test_a_file_without_causes_is_refused(text, tmp_path):
    (tmp_path / "earlier.json").write_text(text)
    with pytest.raises(LeakbenchError, match="holds no causes"):
        leakbench.explain(CHI, since=tmp_path / "earlier.json")


def test_the_gadgets_compute_what_they_say(tmp_path):
    with Subject(function(tmp_path, GADGETS), BuildOptions(), BenchOptions()) as subject:
        campaign = subject.campaign(PlanOptions(plan="key", traces=50))
        operations = campaign.operations(0, 50)
        shares = np.ascontiguousarray(campaign.bench.run(operations).output).view("<u4").reshape(50, 6, 2)
    a, b, c, d, e, f = np.ascontiguousarray(operations.key).view("<u4").T
    expected = [a & b, c | ~d, e & (e ^ f), a << 7 | a >> 25, b & 0xFF00 ^ 5, c]
    assert np.array_equal((shares[..., 0] ^ shares[..., 1]).T, expected)


@pytest.mark.parametrize("compiler", ["clang", "gcc"])
@pytest.mark.parametrize("opt", ["0", "2", "s"])
def test_no_compiler_unmasks_the_gadgets(compiler, opt, tmp_path):
    result = leakbench.explain(function(tmp_path, GADGETS), compiler=compiler, opt=opt)
    assert {cause.kind for cause in result.causes} == {"transition"}
