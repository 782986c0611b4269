"""The counts that several finite-arm policies keep."""

from typing import NamedTuple

import numpy as np

from regretless._arrays import FloatCells, IntCells

ISSUED, TOLD, TRIED = range(3)


class Tally(NamedTuple):
    pulls: FloatCells  # (arms,) rewards received
    sums: FloatCells  # (arms,)
    clock: IntCells  # rounds ISSUED, rewards TOLD, and arms TRIED

    def issue(self) -> None:
        self.clock[ISSUED] += 1

    def add(self, arm: int, reward: float) -> None:
        self.clock[TRIED] += 0 if self.pulls[arm] else 1
        self.clock[TOLD] += 1
        self.pulls[arm] += 1.0
        self.sums[arm] += reward

    def rounds(self) -> int:
        """Completed rounds, counting rewards that were never issued."""
        return int(max(self.clock[ISSUED], self.clock[TOLD]))

    def untried(self) -> int:
        """An arm with no reward yet, taking turns while theirs are late; -1 if there is none."""
        turn = len(self.pulls) - self.clock[TRIED]
        if turn:
            turn = (self.rounds() - self.clock[TOLD]) % turn
            for arm in range(len(self.pulls)):
                if not self.pulls[arm]:
                    if not turn:
                        return arm
                    turn -= 1
        return -1

    def greediest(self) -> int:
        """The first arm with the best average."""
        best, top = 0, -1.0
        for arm in range(len(self.pulls)):
            if self.pulls[arm] and self.sums[arm] / self.pulls[arm] > top:
                best, top = arm, self.sums[arm] / self.pulls[arm]
        return best


def new_tally(arms: int) -> Tally:
    return Tally(np.zeros(arms), np.zeros(arms), np.zeros(3, np.int64))
