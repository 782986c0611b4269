"""The style that all figures share."""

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
