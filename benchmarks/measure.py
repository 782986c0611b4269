"""Timing, peak memory, and the table that every benchmark prints.

A benchmark module has `rows(rng, options)`, which draws its inputs from `rng` and yields rows.
`options.only` is a pattern of the rows wanted; `run.py` lists the modules and the other options.
"""

import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter

Work = Callable[[], object]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: float | None = None  # bytes


@dataclass(frozen=True)
class Row:
    name: str
    cost: Cost
    count: float = 1  # units of work in the cost
    unit: str = "call"
    peer: str = ""
    peer_seconds: float | None = None  # for one unit
    target: float | None = None  # the least speed-up over the peer
    tenfold: Cost | None = None  # the cost at ten times the size

    @property
    def each(self) -> float:
        """Seconds for one unit."""
        return self.cost.seconds / self.count

    @property
    def speed_up(self) -> float | None:
        return self.peer_seconds and self.peer_seconds / self.each

    @property
    def missed(self) -> bool:
        return bool(self.target and self.speed_up and self.speed_up < self.target)

    def beside(self, peer: str, seconds: float | None, target: float | None = None) -> "Row":
        """This row, compared with a peer's seconds for one unit; None if the peer is absent."""
        return replace(self, peer=peer, peer_seconds=seconds, target=target) if seconds else self


def seconds(work: Work, budget: float = 0.5) -> float:
    """The best wall time of the calls that fit in the budget, after one call to warm up."""
    work()
    times = []
    while not times or sum(times) + times[-1] < budget:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def cost(work: Work, budget: float = 0.5) -> Cost:
    """The time, and in a separate call the most that Python, NumPy and Numba allocate."""
    time = seconds(work, budget)
    tracemalloc.start()
    try:
        work()
        return Cost(time, tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()


def scaled(name: str, prepare: Callable[[int], Work], size: int, unit: str) -> Row:
    """The work that `prepare(size)` returns, which is `size` units, and at ten times the size."""
    return Row(name, cost(prepare(size)), size, unit, tenfold=cost(prepare(10 * size)))


# A child inherits its parent's peak memory, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


def process(arguments: Sequence[object], runs: int = 3, **options) -> Cost:
    """The best wall time of `python ARGUMENTS`, and its peak resident memory."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    outputs = (subprocess.check_output(command, **options) for _ in range(runs))
    return Cost(*min(tuple(map(float, output.split())) for output in outputs))


HEADER = (
    "| Work | Time | Beside | Speed-up | Target | Peak memory | At 10× the size: time, memory |\n"
    "|---|---|---|---|---|---|---|"
)


def markdown(row: Row) -> str:
    growth = ""
    if row.tenfold:
        growth = f"{row.tenfold.seconds / row.cost.seconds:.1f}×"
        if row.tenfold.peak and row.cost.peak:
            growth += f", {row.tenfold.peak / row.cost.peak:.1f}×"
    cells = (
        row.name,
        f"{_duration(row.each)} a {row.unit}",
        f"{row.peer} {_duration(row.peer_seconds)}" if row.peer_seconds else "",
        f"{_figure(row.speed_up)}×" if row.speed_up else "",
        f"{_figure(row.target)}×{' MISSED' * row.missed}" if row.target else "",
        "" if row.cost.peak is None else f"{_figure(round(row.cost.peak / 1e6, 3))} MB",
        growth,
    )
    return f"| {' | '.join(cells)} |"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _duration(time: float) -> str:
    units = (1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")
    scale, name = next((unit for unit in units if time >= unit[0]), units[-1])
    return f"{_figure(time / scale)} {name}"
