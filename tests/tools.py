"""Outside programs that some tests compare with. CI installs them all, and never skips."""

import os
import shutil

import pytest


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(
        bool(missing) and not os.environ.get("CI"), reason=f"needs {', '.join(missing)}; .ci/run installs it"
    )
