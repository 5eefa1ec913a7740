"""The masked core at gate level, with its controls. benchmarks/core_leakage.py runs the long campaigns."""

import pytest

import leakbench
from tests.tools import needs

pytestmark = needs("yosys")

MASKED = "paef-forkskinny-64-192:masked"


def verdict(target, **options):
    return leakbench.tvla(target, board="spartan6", traces=4096, noise=0, **options).verdict


@pytest.mark.parametrize("decrypt", [False, True])
def test_the_masked_core_leaks_only_without_its_masks(decrypt):
    assert verdict(MASKED, decrypt=decrypt) == "no-leak-detected"
    assert verdict(MASKED, decrypt=decrypt, masks=False) == "leak"
