"""The planner."""

from leakbench.analysis.leakage import TvlaOptions
from leakbench.analysis.planner import CampaignPlan, plan_campaign
from leakbench.errors import LeakbenchError


def plan(
    *,
    effect: float | None = None,
    samples: int = 10_000,
    alpha: float = 1e-5,
    power: float = 0.95,
    rate: float | None = None,
    traces: int | None = None,
    order: int = 1,
    bivariate: bool = False,
    chi_squared: bool = False,
) -> CampaignPlan:
    """Return the traces, and at `rate` traces a second the hours, that a TVLA needs to find `effect`.

    The effect is a difference of means in pooled deviations, 0.25 by default. Given `traces` instead,
    the result holds the smallest effect that they find.
    """
    if effect is not None and traces is not None:
        raise LeakbenchError("effect and traces each follow from the other. Give only one.")
    effect = TvlaOptions().effect if effect is None else effect
    options = TvlaOptions(order, effect, alpha, bivariate=bivariate, chi_squared=chi_squared)
    return plan_campaign(samples, options, power=power, rate=rate, n_traces=traces)
