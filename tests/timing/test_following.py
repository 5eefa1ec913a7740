"""The exact check on mistakes that sampling misses, and on branches that are no mistake."""

from pathlib import Path

import pytest

import leakbench

PLANTED = Path(__file__).parent / "planted"
PASS = "no-leak-detected"


def line_of(hook):
    lines = (PLANTED / "aead.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {hook} */" in line)


def timing(hook, statement, **options):
    return leakbench.timing(PLANTED, define=[f"{hook}={statement}", *options.pop("define", ())], **options)


def branches(result):
    return {(use.line, use.confirmed) for use in result.secret_branches}


def test_a_pass_names_the_lengths_that_ran_and_no_others():
    result = leakbench.timing(PLANTED, message_bytes=5, ad_bytes=3)
    assert (result.verdict, result.min_detectable_share) == (PASS, 0)
    assert (
        "for all secrets in the 5 operations that ran, with messages of 5 bytes and AD of 3." in result.reason
    )
    assert [row.operation.partition(",")[0] for row in result.cycles] == [
        *["encrypt"] * 3,
        "decrypt",
        "reject",
    ]


@pytest.mark.parametrize(
    ("hook", "statement"),
    [
        ("BEFORE", "if ((word(k + 4) ^ word(npub)) == 0xdeadbeef) work()"),
        ("BEFORE", "if (k[3] == 7 && word(k + 8) + word(k + 12) == 99) work()"),
        ("EACH_BYTE", "if (decrypt && made == 0x80) work()"),
        ("AFTER", "if (decrypt && tag[0] & 1) work()"),
        ("AFTER", "if (k[0] & -(mlen == 333)) work()"),
    ],
)
def test_a_secret_branch_is_confirmed_by_two_inputs(hook, statement):
    result = timing(hook, statement)
    assert (result.verdict, branches(result)) == ("leak", {(line_of(hook), True)})


@pytest.mark.parametrize(
    ("hook", "condition"),
    [
        ("BEFORE", "mlen == 777 && adlen == 45"),
        ("AFTER", "adlen > 300 && adlen % 37 == 5"),
        ("BEFORE", "word(npub) == 0x12345678"),
        ("AFTER", "adlen > 40 && ad[40] == 0x42 && ad[0] == 1"),
        ("BEFORE", "decrypt && mlen > 3 && word(in) == 0xfeedface"),
        ("EACH_BYTE", "i == 200"),
        ("BEFORE", "(uintptr_t)in & 1"),
        ("BEFORE", "in == out"),
    ],
)
def test_the_search_finds_the_public_input_that_leads_to_a_secret_branch(hook, condition):
    result = timing(hook, f"if ({condition}) slip(k)")
    assert (result.verdict, branches(result)) == ("leak", {(line_of("SLIP"), True)})


@pytest.mark.parametrize("board", ["stm32f0", "stm32f1", "neorv32"])
@pytest.mark.parametrize(
    "condition",
    [
        "mlen == 333",
        "(uint32_t)mlen % 50 == 49",
        "(word(npub) == 0x12345678) & (adlen == 45)",
        "npub[3] == 0x5a",
    ],
)
def test_the_search_finds_a_condition_that_has_no_branch(board, condition):
    result = timing("BEFORE", f"sink = -(uint32_t)({condition}); if (k[0] & sink) work()", board=board)
    assert (result.verdict, branches(result)) == ("leak", {(line_of("BEFORE"), True)})


@pytest.mark.parametrize(
    ("hook", "condition"),
    [
        ("BEFORE", "mlen > 100000"),
        ("BEFORE", "mask() == 12345"),
        ("BEFORE", "(sink = mask(), sink & 1) && sink == 12345"),
        ("BEFORE", "setting"),
        ("AFTER", "!decrypt && word(tag) == 12345"),
        ("EACH_BYTE", "i == 70000"),
    ],
)
def test_a_secret_branch_that_no_run_reaches_leaves_no_pass(hook, condition):
    result = timing(hook, f"if ({condition}) slip(k)")
    assert (result.verdict, branches(result)) == ("inconclusive", {(line_of("SLIP"), False)})
    assert any(row.line == line_of("SLIP") and row.touches_secret for row in result.not_covered)


def test_a_secret_branch_for_which_no_inputs_are_found_leaves_no_pass():
    result = timing("AFTER", "if (state == 12345 && mixed(state, word(k)) == 1) work()", message_bytes=200)
    assert (result.verdict, branches(result)) == ("inconclusive", {(line_of("AFTER"), False)})
    assert f"aead.c:{line_of('AFTER')}" in result.reason


@pytest.mark.parametrize("board", ["stm32f0", "stm32f1", "neorv32"])
def test_a_case_of_a_switch_that_no_input_chose_leaves_no_pass(board):
    cases = "".join(f"case {n}: sink = {n * n}; sink = {n}; break;" for n in (0, 1, 2, 3, 5, 6, 7))
    chooser = "(npub[0] & 3) + 4 * ((word(npub + 4) ^ word(npub) >> 2) == 77)"
    result = timing(
        "BEFORE", f"switch ({chooser}) {{ {cases} case 4: slip(k); }}", board=board, message_bytes=1
    )
    assert result.verdict != PASS
    assert {row.line for row in (*result.not_covered, *result.secret_branches)} <= {
        line_of("BEFORE"),
        line_of("SLIP"),
    }


def test_a_function_of_a_table_is_chosen_by_an_input_or_leaves_no_pass():
    table = "static void (*const table[])(const u8 *) = {rest, slip}"
    assert timing("BEFORE", f"{table}; table[word(npub) == 77](k)").verdict == "leak"
    result = timing("BEFORE", f"{table}; table[mask() == 77](k)")
    assert result.verdict == "inconclusive"
    assert {row.function for row in result.not_covered} == {"slip"}


@pytest.mark.parametrize(
    ("hook", "statement", "reasons"),
    [
        ("BEFORE", "if (npub[0] & 1) work()", {"public input"}),
        ("BEFORE", "sink = npub[0] & 1; if (sink) if (sink != 1) slip(k)", {"public input"}),
        ("BEFORE", "for (uint32_t n = mask() & 7; n; n--) work()", {"masks"}),
        ("EACH_BYTE", "if ((decrypt ? given : made) & 1) work()", {"ciphertext"}),
        ("AFTER", "if (!decrypt && tag[7] > 99) work()", {"ciphertext"}),
        ("BEFORE", "sink = k[0] + 1; sink -= k[0]; if (sink == 2) work()", set()),
        (
            "CHECK",
            "if (differing(tag, given, 8)) { memset(m, 0, *mlen); return -1; } return 0",
            {"acceptance"},
        ),
        (
            "CHECK",
            "int r = -!!differing(tag, given, 8); sink = r; if (sink) work(); return r",
            {"acceptance"},
        ),
    ],
)
def test_time_that_depends_on_nothing_secret_is_listed_apart(hook, statement, reasons):
    result = timing(hook, statement)
    assert (result.verdict, result.secret_uses()) == (PASS, ())
    assert {use.explained_by for use in result.explained} == reasons
    assert ("depends on randomness" in result.reason) == (reasons == {"masks"})


@pytest.mark.parametrize(
    "check",
    [
        "if (differing(tag, given, 4)) return -1; return -!!differing(tag + 4, given + 4, 4)",
        "uint32_t d = differing(tag, given, 8); if (d == 0xff) work(); return -!!d",
        "if (differing(tag, given, 8)) return k[0] == 9 && k[1] == 9 && k[2] == 9 ? (work(), -1) : -1; return 0",
    ],
)
def test_a_tag_check_may_tell_no_more_than_whether_it_accepts(check):
    result = timing("CHECK", check)
    assert (result.verdict, (line_of("CHECK"), True) in branches(result)) == ("leak", True)


def test_a_branch_in_the_c_library_names_its_caller():
    result = timing("CHECK", "sink = 8; return memcmp(tag, given, sink) ? -1 : 0")
    assert result.verdict == "leak"
    assert f"in memcmp, called from aead.c:{line_of('CHECK')}" in result.reason


@pytest.mark.parametrize(
    ("statement", "name"), [("slip(k)", "slip"), ("if (weight(state) & 1) work()", "weight")]
)
def test_a_declared_function_is_listed_apart_and_named(statement, name):
    assert timing("AFTER", statement, message_bytes=1).verdict == "leak"
    result = timing("AFTER", statement, message_bytes=1, public=name)
    assert (result.verdict, {use.explained_by for use in result.explained}) == (PASS, {"declaration"})
    assert f"Declared public: the function {name}." in result.reason


def test_a_declaration_covers_nothing_else():
    assert timing("AFTER", "slip(k); if (k[0] & 2) work()", message_bytes=1, public="slip").verdict == "leak"
    with pytest.raises(leakbench.LeakbenchError, match=r"public.*slop.*slip"):
        timing("AFTER", "slip(k)", public="slop")


@pytest.mark.parametrize(("byte", "verdict"), [(0, PASS), (1, "leak")])
def test_the_macro_makes_its_bytes_public(byte, verdict):
    statement = f"u8 two[2] = {{state, state >> 8}}; LEAKBENCH_PUBLIC(two, 1); if (two[{byte}] & 1) work()"
    result = timing("AFTER", statement, message_bytes=1)
    assert result.verdict == verdict
    assert f"Declared public: the bytes marked at aead.c:{line_of('AFTER')}." in result.warnings


def test_a_search_that_is_cut_short_leaves_no_pass():
    result = leakbench.timing(PLANTED, bench_option={"search_limit": 3000})
    assert result.verdict == "inconclusive"
    assert "--bench-option search_limit=N" in result.reason
