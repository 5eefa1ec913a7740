"""The README and the docs: their examples run and print what they show, and their links lead somewhere."""

import re

import pytest

from tests.manual.pages import CHECKOUT, PAGES, blocks, missing_lines, run_examples
from tests.tools import needs

FOR_LOOKING_UP = ("architecture", "figures", "limits", "protocol", "reference", "store-format")


@needs("yosys", "arm-none-eabi-gcc", "qemu-arm", "make")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "116")
    for command, shown, output in run_examples(page):
        assert missing_lines(shown, output) == [], f"{command}\n{output}"


def test_a_line_that_is_not_printed_is_noticed():
    assert missing_lines(["leak: t is 4.5 ... 12 traces", "no leak"], "leak: t is 61.25 in 1,000 traces") == [
        "no leak"
    ]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in FOR_LOOKING_UP], ids=lambda page: page.stem
)
def test_a_page_shows_a_command_and_its_output(page):
    assert any(shown for block in blocks(page)[:4] for _, shown in block.commands()) or page.stem in (
        "notebooks",
        "own-bench",
    )


@pytest.mark.parametrize("page", [*PAGES, CHECKOUT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], name
