"""A result's own picture."""

from typing import Any

from matplotlib.axes import Axes

from regretless._plotting import COLOURS, plain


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
