import inspect

import nbformat
import pytest
from nbclient import NotebookClient

import leakbench
from leakbench.base.paths import NOTEBOOKS
from tests import impatience
from tests.tools import needs

HURRY = f"{inspect.getsource(impatience)}\nhurry_the_programmers()"
# What each notebook is cut down to, and what its output must then contain.
RUNS = {
    "01": ("TRACES = 600", ["passed", "Leakage was found", "data-curve", ".S:", "toprule"]),
    "02": (
        "TESTS = {'traces': 200, 'plan': 'key', 'message_bytes': 16, 'ad_bytes': 0, 'attack_traces': 0}; "
        "BUILDS = {'view': 'forkae', 'board': 'stm32f0'}",
        ["table4 on stm32f0", "Over the budget", "Microseconds at 48 MHz"],
    ),
    "03": (
        "TESTS = {'traces': 500, 'plan': 'key', 'message_bytes': 16, 'ad_bytes': 0,  'attack_traces': 0}; "
        "STRATEGIES = ['fixsliced', 'masked']",
        ["Masked against unmasked", "What masking costs"],
    ),
    "04": ("TRACES = 4000", ["'no-leak-detected'", "planted.S:14", "load_bus", "No leakage was detected"]),
    # With fewer, no cropped test competes, and a busy machine's interrupts can swamp the one that does.
    "05": ("MEASUREMENTS = 60_000", ["Time depends on the class", "toy.c:", "That holds for all secrets"]),
    "06": ("TRACES = 300", ["LUTs", "simulated", "Leakage was found"]),
    "07": ("TRACES = 2000", ["Where it leaks", "Leakage was found", "Trace Header Set"]),
    "08": (f"TRACES = 300; EFFECT = 1\n{HURRY}", ["Interrupted", "shows no power leak", "were reproduced"]),
    "09": (
        "TRACES = 64; SHORT['ad_lengths'] = [0]; "
        "BENCH |= {'lengths': [16, 128], 'attack_traces': 0, 'plan': 'key', 'message_bytes': 16, 'ad_bytes': 0}",
        ["Crossovers"],
    ),
    "10": (
        "TRACES = 512; CORES = {'board': 'spartan6', 'attack_traces': 0}; TARGETS = ['acorn-128']",
        ["Beside the published figures"],
    ),
    "11": (f"TRACES = 120\n{HURRY}", ["interrupted", "finished", "Leakage was found"]),
    "12": ("", ["compiler", "mended", "shows no power or timing leak", "held a related value", "'leak'"]),
}


def test_notebooks_are_copied_but_never_overwritten(tmp_path):
    first = leakbench.copy_notebooks(tmp_path)
    assert sorted(name[:2] for name in first.copied if name.endswith(".ipynb")) == list(RUNS)
    (tmp_path / first.copied[0]).write_text("mine")
    assert leakbench.copy_notebooks(tmp_path).copied == ()
    assert (tmp_path / first.copied[0]).read_text() == "mine"


@pytest.mark.parametrize(
    "number", [pytest.param(n, marks=[needs("yosys")] * (n in ("06", "10"))) for n in RUNS]
)
def test_a_notebook_runs_headless(tmp_path, number):
    leakbench.copy_notebooks(tmp_path)
    notebook = nbformat.read(next(NOTEBOOKS.glob(f"{number}-*.ipynb")), as_version=4)
    (parameters,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    smaller, expected = RUNS[number]
    parameters.source += f"\n{smaller}"
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    shown = str([cell.outputs for cell in notebook.cells if cell.cell_type == "code"])
    assert [text for text in expected if text not in shown] == []
    assert "ipywidgets" not in shown
