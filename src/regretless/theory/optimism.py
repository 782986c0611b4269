"""The scalar pieces of the log-free indices, in plain Python that the simulator compiles."""

import math


def exploration(share: float, phi: bool) -> float:
    """ln₊ x, or with `phi` ln₊(x(1 + ln₊² x)), at x = rounds per arm / the arm's count."""
    if share <= 1.0:
        return 0.0
    log = math.log(share)
    return log + math.log1p(log * log) if phi else log


def kl_upper(p: float, level: float) -> float:
    """The largest q with kl(p, q) ≤ level.

    Halley's method in w = ln((1 − p)/(1 − q)), where kl is convex and nearly linear far from p.
    It starts from the series at level 0, and two steps are usually enough.

    >>> round(kl_upper(0.1, 0.2), 10)
    0.3783915488
    """
    if level <= 0.0 or p >= 1.0:
        return min(p, 1.0)
    if p < 1e-200:
        return -math.expm1(-level)
    rest = 1.0 - p
    w = math.sqrt(2.0 * level * p / rest) + level * (2.0 - p) / (3.0 * rest)
    if level > 1e-12 * p * rest:  # below that the series is exact, and kl cancels
        for _ in range(40):
            rise = -rest * math.expm1(-w)
            excess = rest * w - p * math.log1p(rise / p) - level
            step = excess * (p + rise) * rise / (rise * rise - 0.5 * excess * p * (rest - rise))
            w -= step
            if abs(step) < 1e-5 * w:
                break
    return p - rest * math.expm1(-w)
