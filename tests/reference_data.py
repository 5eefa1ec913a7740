"""Other people's vectors and trace files, read in place where they lie beside the checkout."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
VECTORS = SHARED / "vectors"
SAMPLES = SHARED / "samples"

needs_reference_data = pytest.mark.skipif(not SHARED.is_dir(), reason="no reference data beside the checkout")
