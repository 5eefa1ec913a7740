"""The plots that set builds against each other."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from leakbench.analysis.document import Plot
from leakbench.analysis.evaluation import Evaluation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Named = Sequence[tuple[str, Evaluation]]

_MAX_CURVES = 12
_MAX_AD_LENGTHS = 3
_LEGEND_CHARACTERS = 112  # that fit across a plot
_MARKERS = "osD^vP<>Xp*"  # 11 shapes against 6 colours, so that pairs repeat late
_FILLS = {"leak": "full", "no-leak-detected": "none"}
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def plots(names: Sequence[str], builds: Sequence[Evaluation]) -> list[Plot]:
    """Return the trade-off plot, the t-curves and the cost curves, where there is data for them."""
    named = list(zip(names, builds, strict=True))
    traced = [(name, build) for name, build in named if build.tvla and build.tvla.peaks]
    costed = [(name, build) for name, build in named if build.cost and build.cost.encrypt]
    traces = ", ".join(sorted({build.tvla.source for _, build in traced if build.tvla}))
    cycles = ", ".join(sorted({build.cost.sources["cycles_per_byte"] for _, build in costed if build.cost}))
    found = []
    if both := [item for item in traced if item[0] in dict(costed)]:
        caption = (
            "Leakage against speed and energy, encrypting. Filled marks leak through power or timing, hollow ones "
            "did not, and half-filled ones are undecided; the dashed line is the highest threshold. Masked builds "
            "are tested without noise, which raises their |t|."
        )
        source = f"traces {traces}; cycles {cycles}; energy estimated"
        found.append(Plot(caption, source, partial(_draw_trade_off, both), 3.0 + _legend_height(both)))
    if curves := traced[:_MAX_CURVES]:
        caption = "First-order t along each operation, with the threshold dashed. Mind the different scales."
        found.append(Plot(caption, traces, partial(_draw_curves, curves), 0.5 + 1.35 * -(-len(curves) // 2)))
    if costed:
        caption = "Cost of encryption against message length, key set-up included."
        found.append(Plot(caption, cycles, partial(_draw_lengths, costed), 2.7 + _legend_height(costed)))
    return found


def _draw_trade_off(builds: Named, figure: "Figure") -> None:
    from leakbench.analysis.render.figures import plain, plain_log_scale

    panels = figure.subplots(1, 2, sharey=True)
    peaks = [build.tvla.max_abs_t for _, build in builds if build.tvla]
    ceiling = 2 * max([peak for peak in peaks if np.isfinite(peak)], default=50.0)  # stands in for infinity
    for number, ((name, build), marker) in enumerate(zip(builds, cycle(_MARKERS))):
        assert build.tvla and build.cost and build.cost.encrypt
        cost, fill = build.cost.encrypt, _FILLS.get(build.verdict, "left")
        for axes, value in zip(panels, (cost.cycles_per_byte, cost.nj_per_bit), strict=True):
            label = plain(name) if axes is panels[0] else None
            point = value or np.nan, min(build.tvla.max_abs_t, ceiling)
            axes.plot(*point, marker, color=f"C{number}", fillstyle=fill, markersize=7, label=label)
    for axes, label in zip(panels, ("Cycles per byte", "Energy, nJ/bit"), strict=True):
        axes.axhline(max(b.tvla.threshold for _, b in builds if b.tvla), color="black", linestyle="--")
        axes.set_xlabel(label)
        plain_log_scale(axes, "xy" if axes is panels[0] or any(map(_has_energy, builds)) else "y")
    panels[0].set_ylabel("Peak |t|")
    figure.legend(loc="outside lower center", ncols=_legend_columns(builds))


def _draw_curves(builds: Named, figure: "Figure") -> None:
    from leakbench.analysis.render.figures import envelope, plain

    panels = figure.subplots(-(-len(builds) // 2), min(2, len(builds)), squeeze=False).ravel()
    for axes, (name, build) in zip(panels, builds, strict=False):
        assert build.tvla
        t, threshold = build.tvla.t[0], build.tvla.threshold
        limit = 1.1 * max(np.abs(t[np.isfinite(t)]).max(initial=0), threshold)
        axes.plot(*envelope(np.clip(t, -limit, limit), 500), linewidth=0.5)
        for sign in (-1, 1):
            axes.axhline(sign * threshold, color="black", linestyle="--", linewidth=0.7)
        axes.set_title(f"{plain(name)}: {build.tvla.verdict}", loc="left", fontsize=8.5)
        axes.set(xlabel="Sample", ylabel="t", xlim=(0, len(t)))
        axes.locator_params(axis="x", nbins=5)
    for axes in panels[len(builds) :]:
        axes.set_visible(False)


def _draw_lengths(builds: Named, figure: "Figure") -> None:
    from leakbench.analysis.render.figures import plain, plain_log_scale

    curves = {
        name: build.cost.encrypt.curves() for name, build in builds if build.cost and build.cost.encrypt
    }
    ad_lengths = sorted({ad for by_ad in curves.values() for ad in by_ad})[:_MAX_AD_LENGTHS]
    panels = figure.subplots(1, len(ad_lengths), sharey=True, squeeze=False)[0]
    for axes, ad in zip(panels, ad_lengths, strict=True):
        for (name, by_ad), marker, dashes in zip(curves.items(), cycle(_MARKERS), cycle(_DASHES)):
            curve, label = by_ad.get(ad, {}), plain(name) if axes is panels[0] else None
            axes.plot(
                list(curve),
                list(curve.values()),
                marker=marker,
                linestyle=dashes,
                markersize=3.5,
                label=label,
            )
        axes.set_xlabel(f"Message bytes, with {ad} of AD" if ad else "Message bytes")
    panels[0].set_ylabel("Cycles")
    plain_log_scale(panels[0], "y")
    figure.legend(loc="outside lower center", ncols=_legend_columns(builds))


def _has_energy(item: tuple[str, Evaluation]) -> bool:
    cost = item[1].cost
    return bool(cost and cost.encrypt and cost.encrypt.nj_per_bit)


def _legend_columns(builds: Named) -> int:
    return max(1, min(3, _LEGEND_CHARACTERS // (8 + max(len(name) for name, _ in builds))))


def _legend_height(builds: Named) -> float:
    return 0.17 * -(-len(builds) // _legend_columns(builds))
