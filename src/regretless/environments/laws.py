"""One view of scipy.stats laws, old style and new, without importing SciPy."""

from typing import Any

import numpy as np

from regretless._arrays import Floats


def support(law: Any) -> tuple[float, float] | None:
    """The law's least and greatest value, or None if it is not one law with its parameters set."""
    try:
        low, high = law.support()
        return float(low), float(high)
    except (AttributeError, TypeError):
        return None


def describe(law: Any) -> str:
    if not hasattr(law, "dist"):
        return str(getattr(law, "name", law))
    arguments = [*map(str, law.args), *(f"{key}={value}" for key, value in law.kwds.items())]
    return f"{law.dist.name}({', '.join(arguments)})"


def sample(law: Any, size: int, rng: np.random.Generator) -> Floats:
    draws = (
        law.rvs(size=size, random_state=rng) if hasattr(law, "rvs") else law.sample(size, rng=rng)
    )
    return np.asarray(draws, dtype=float)


def atoms(law: Any) -> tuple[Floats, Floats] | None:
    """The values and chances of a discrete law on [0, 1]; None for any other law."""
    family = getattr(law, "dist", law)
    if hasattr(family, "xk"):
        return family.xk + (law.support()[0] - family.xk[0]), family.pk
    if hasattr(family, "pmf") and not hasattr(family, "pdf"):
        values = np.unique(law.support()).astype(float)
        return values, law.pmf(values)
    return None


def beta_parameters(law: Any) -> tuple[float, float, float, float] | None:
    """(a, b, low, width) of a Beta or uniform law; None for any other law."""
    family = getattr(law, "dist", None)
    if family is None or type(family).__name__ not in ("beta_gen", "uniform_gen"):
        return None
    shapes = dict(zip("ab", law.args, strict=False), **law.kwds) if family.numargs else {}
    low, high = law.support()
    return shapes.get("a", 1.0), shapes.get("b", 1.0), low, high - low
