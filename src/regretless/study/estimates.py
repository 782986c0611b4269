"""What the evidence supports: each cell's interval, and the setting to recommend.

All the intervals of a study hold together and at all times, with the stated confidence. So one may
be picked by looking at the data, as the recommendation is.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regretless._arrays import Floats, Ints
from regretless.study.evidence import Evidence, Sums
from regretless.study.records import Best, Params
from regretless.study.space import Range
from regretless.theory.confidence import interval, lower_end

FEW = 256  # with at most so many settings, `best` never pools one with its neighbours
CLOSE_UP = 8  # a pooled estimate rests on at least 1/CLOSE_UP of the surest cell's rewards
CANDIDATES = 64  # cells that are weighed exactly


class Cells(NamedTuple):
    """Estimates for some cells, in the user's units. A mean is NaN where no reward counts."""

    counts: Floats
    means: Floats
    lows: Floats
    highs: Floats


class Estimates:
    """The cells form a heap: 1 is the whole space, and 2i and 2i + 1 are the halves of i.

    A Choice has only its options, numbered from 0.
    """

    def __init__(self, evidence: Evidence, confidence: float) -> None:
        self.settings, self.halved = evidence.settings, evidence.halved
        self._space, self._error = self.settings.space, 1 - confidence
        self.exact = self._space.is_choice or 0 < self._space.count <= FEW
        levels = [evidence.sums]
        for _ in self.halved:
            levels.append(levels[-1][:, ::2] + levels[-1][:, 1::2])
        unused = np.zeros((len(evidence.sums), 1 if self.halved else 0))
        self._sums = np.concatenate([unused, *reversed(levels)], axis=1)
        self._first_leaf = self._sums.shape[1] - evidence.sums.shape[1]
        self.leaves = np.arange(self._first_leaf, self._sums.shape[1])
        self.counts = self._sums[0]

    def cells(self, nodes: Any) -> Cells:
        """Estimates for these nodes."""
        sums = Sums.of(self._sums[:, nodes])
        ends = self.settings.rewards(np.array(self._interval(nodes)))
        means = sums.total / np.where(sums.rewards > 0, sums.rewards, np.nan)
        return Cells(sums.rewards, self.settings.rewards(means.clip(0, 1)), *np.sort(ends, axis=0))

    def best(self) -> Best:
        if not self.counts.any():
            low, high = self.settings.reward
            return Best(None, None, (float(low), float(high)), 0)
        surest = self._surest()
        node = leaf = self._leaf_in(surest)
        # The whole of the surest cell earns less than its peak, which its interval would then miss.
        while not self.exact and self.counts[node] * CLOSE_UP < self.counts[surest]:
            node //= 2
        region = None if self.exact else self._region(node)
        count, mean, low, high = (float(column[0]) for column in self.cells([node]))
        return Best(self.params(leaf), mean, (low, high), int(count), region)

    def recommended(self) -> int:
        """The leaf of `best`."""
        return self._leaf_in(self._surest())

    def ranked_leaves(self) -> Ints:
        """The recommended leaf, then the others that were tried, by their lower ends."""
        first = self.recommended()
        others = self.leaves[(self.counts[self.leaves] > 0) & (self.leaves != first)]
        return np.append(first, others[np.argsort(-self._interval(others)[0], kind="stable")])

    def tiles(self) -> Ints:
        """Nodes that cover the space, in order: smaller ones where there is more data."""
        enough = 0 if 0 < self._space.count <= 32 else max(self.counts[1] ** 0.6, 20)
        tiles, waiting = [], [1]
        while waiting:
            node = waiting.pop()
            small = node >= 2 ** (5 * len(self._space) + 1)
            if node >= self._first_leaf or small or self.counts[node] <= enough:
                tiles.append(node)
            else:
                waiting += [2 * node + 1, 2 * node]
        return np.array([node for node in tiles if np.diff(self.box(node)).all()])

    def centres(self, nodes: Any) -> Floats:
        """The mean of each node's counted points."""
        sums = Sums.of(self._sums[:, nodes])
        return (sums.positions / np.maximum(sums.rewards, 1)).T

    def params(self, leaf: int) -> Params:
        params = self._space.params(self.centres(leaf).tolist())
        for name, axis in self._space.axes.items():
            if isinstance(axis, Range) and not axis.size:
                params[name] = _tidy(params[name], axis)
        return params

    def shortfall(self) -> float | None:
        """The most by which another option may beat the recommended one; None for ranges.

        Only the truly best option's upper end matters, so the upper ends need not share the error.
        """
        if not self._space.is_choice:
            return None
        low, high = self.settings.reward
        if not self.counts.any():
            return float(high - low)
        winner = self.recommended()
        sums = Sums.of(np.delete(self._sums, winner, axis=1))
        _, highs = interval(sums.rewards, sums.total, sums.squares, self._error, sums.missing)
        return float(max(highs.max(initial=0) - self._interval(winner)[0], 0) * (high - low))

    def box(self, node: int) -> Floats:
        """A node's (dimension, 2) ends in the unit cube. It takes in whole slices only."""
        box = [[0.0, 1.0] for _ in self._space.sizes]
        for axis, digit in zip(self.halved, f"{node:b}"[1:], strict=False):
            box[axis][1 - int(digit)] = sum(box[axis]) / 2
        for ends, size in zip(box, self._space.sizes, strict=True):
            ends[:] = (math.ceil(end * size - 0.5) / size if size else end for end in ends)
        return np.array(box)

    def _region(self, node: int) -> dict[str, tuple[Any, Any]]:
        insets = [0.5 / size if size else 0.0 for size in self._space.sizes]
        starts, ends = self.box(node).T
        least, most = (self._space.params(x.tolist()) for x in (starts + insets, ends - insets))
        return {name: (least[name], most[name]) for name in least}

    def _share(self, nodes: Any) -> Any:
        """Of the error: an equal part for each level, and within it for each cell."""
        if self._space.is_choice:
            return self._error / self._space.count
        share = self._error / (len(self.halved) + 1) / 2 ** np.floor(np.log2(nodes))
        if self.exact:  # half goes to the settings themselves
            single = np.greater_equal(nodes, self._first_leaf)
            return np.where(single, self._error / self._space.count, share) / 2
        return share

    def _interval(self, nodes: Any) -> tuple[Floats, Floats]:
        sums = Sums.of(self._sums[:, nodes])
        return interval(sums.rewards, sums.total, sums.squares, self._share(nodes), sums.missing)

    def _surest(self) -> int:
        """The cell with the highest lower end; among equals, the one with the best rough score."""
        nodes = np.flatnonzero(self.counts)
        rough = self._cautious(nodes, 3.0)
        nodes = nodes[np.argsort(-rough, kind="stable")[:CANDIDATES]]
        sums = Sums.of(self._sums[:, nodes])
        drawn = sums.rewards + sums.missing
        return int(
            nodes[lower_end(drawn, sums.total, sums.squares, self._share(nodes) / 2).argmax()]
        )

    def _leaf_in(self, node: int) -> int:
        """Go down by the half that looks better once noise is allowed for."""
        while node < self._first_leaf:
            halves = np.array([2 * node, 2 * node + 1])
            scores = np.where(self.counts[halves] > 0, self._cautious(halves, 2.0), -np.inf)
            node = int(halves[scores.argmax()])
        return node

    def _cautious(self, nodes: Any, z: float) -> Floats:
        """The mean less z standard errors, on a log scale. A few lucky rewards score low."""
        sums = Sums.of(self._sums[:, nodes])
        drawn = sums.rewards + sums.missing + z * z  # as if z² more rewards had been the worst
        mean = np.maximum(sums.total / drawn, 1e-100 * drawn)  # among zeros, more data wins
        spread = np.sqrt(np.maximum(sums.squares / drawn - mean**2, 0) / drawn)
        return np.asarray(mean * np.exp(-z * spread / mean))


def _tidy(value: float, axis: Range) -> float:
    """Without the digits that only rounding put there."""
    scale = value if axis.log else axis.high - axis.low
    return float(min(max(round(value, 8 - math.floor(math.log10(scale))), axis.low), axis.high))
