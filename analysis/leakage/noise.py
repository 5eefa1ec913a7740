"""How leaks that were found would fare under more noise."""

import math
from dataclasses import dataclass

import numpy as np

from leakbench.analysis.leakage.moments import Floats


@dataclass(frozen=True)
class NoiseResponse:
    """Leaks whose tested quantity has variance `variance + linear s + quadratic s^2` under added variance s."""

    difference: Floats
    variance: Floats
    linear: Floats
    quadratic: float

    def largest_effect(self, added_variance: float) -> float:
        """Return the largest difference over deviation among the leaks, or 0 if there are none."""
        variance = self.variance + (self.linear + self.quadratic * added_variance) * added_variance
        with np.errstate(divide="ignore"):
            effect = float(np.max(np.abs(self.difference) / np.sqrt(variance), initial=0.0))
        return 0.0 if math.isnan(effect) else effect
