"""A result's own picture, and the style that all figures share."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette. With the dashes, lines stay distinct without colour vision.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))


def plain(text: str) -> str:
    """A user's text, safe from being read as a formula, or hidden from a legend."""
    return "\u200b" * text.startswith("_") + text.replace("$", r"\$")


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    """A figure that pyplot does not track, sized in inches."""
    return Figure(figsize=(width, height), dpi=150, layout="constrained")


def draw_result(result: Any, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(6.4, 4.0), layout="constrained").subplots()
    colour = COLOURS[len(ax.collections) % len(COLOURS)]  # each result adds one band
    times, name = result.times, plain(result.policy)
    if result.bound is not None:
        ax.plot(times, result.bound, "--", color=colour, label=f"{name}: proven bound")
    ax.plot(times, result.mean, color=colour, label=f"{name}: mean, with 95% interval")
    low, high = result.interval if len(result.regret) > 1 else (result.mean, result.mean)
    ax.fill_between(times, low, high, color=colour, alpha=0.25, linewidth=0)
    if result.approximation is not None:
        ax.plot(
            times, result.approximation, ":", color=colour, label="of which approximation error"
        )
    ax.set(xlabel="round", ylabel="regret", title=plain(result.problem), xlim=(0, times[-1]))
    ax.autoscale(axis="y")
    ax.set_ylim(bottom=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax
