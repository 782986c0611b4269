"""Spreading a job's repetitions over threads, or over a user's executor."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache
from time import monotonic

import cloudpickle
import numpy as np

from regretless._arrays import Floats
from regretless.simulation.engines.lanes import LANES
from regretless.simulation.engines.task import PLAYED, STOP, new_meter
from regretless.simulation.job import Job

BLOCK_CELLS = 2**19  # of results in one block, which bounds the memory in flight
EXECUTOR_BLOCKS = 64
PROGRESS_AFTER = 1.0  # seconds

Pending = dict[Future[tuple[Floats, Floats]], slice]


def on_threads(job: Job, repetitions: range, workers: int, progress: bool) -> tuple[Floats, Floats]:
    blocks = _blocks(job, len(repetitions), workers, 1 if workers == 1 else 8)
    meters = [new_meter() for _ in blocks]
    with ThreadPoolExecutor(workers) as pool:
        try:
            pending = {
                pool.submit(job.play, repetitions[rows], meter): rows
                for rows, meter in zip(blocks, meters, strict=True)
            }

            def played(_: int) -> float:
                return sum(float(meter[PLAYED]) for meter in meters) / int(job.times[-1])

            return _collect(job, len(repetitions), pending, played if progress else None)
        finally:  # on Ctrl-C or an error, the threads must end before the pool can close
            for meter in meters:
                meter[STOP] = 1


def on_executor(
    job: Job, repetitions: range, executor: Executor, progress: bool
) -> tuple[Floats, Floats]:
    packed = cloudpickle.dumps(job)  # plain pickle, which process pools use, refuses a lambda
    pending = {
        executor.submit(_play_packed, packed, repetitions[rows]): rows
        for rows in _blocks(job, len(repetitions), EXECUTOR_BLOCKS, 1)
    }
    return _collect(job, len(repetitions), pending, float if progress else None)


def _play_packed(packed: bytes, repetitions: range) -> tuple[Floats, Floats]:
    return _unpacked(packed).play(repetitions, new_meter())


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Job:
    job: Job = cloudpickle.loads(packed)
    return job


def _blocks(job: Job, count: int, workers: int, each: int) -> list[slice]:
    """About `each` blocks a worker, so that none waits long for the last."""
    size = -(-count // (workers * each))
    if "lanes" in job.engines:
        size = max(size, min(LANES, max(16, -(-count // workers))))
    size = max(1, min(size, BLOCK_CELLS // (job.cells + len(job.times))))
    return [slice(first, first + size) for first in range(0, count, size)]


def _collect(
    job: Job, count: int, pending: Pending, played: Callable[[int], float] | None
) -> tuple[Floats, Floats]:
    """Gather the blocks. `played` turns the repetitions gathered into those played so far."""
    regret, pulls = np.empty((count, len(job.times))), np.empty((count, job.cells))
    gathered = 0
    try:
        with _progress_bar(count) as show:
            while pending:
                for future in wait(pending, 0.1, FIRST_COMPLETED).done:
                    rows = pending.pop(future)
                    regret[rows], pulls[rows] = future.result()
                    gathered += len(regret[rows])
                if played:
                    show(played(gathered))
    finally:
        for future in pending:
            future.cancel()
    return regret, pulls


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, which appears only once the run has proved long."""
    started, bar = monotonic(), None

    def show(completed: float) -> None:
        nonlocal bar
        if bar is None and monotonic() - started > PROGRESS_AFTER:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task("Simulating", total=total)
            bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=completed)

    try:
        yield show
    finally:
        if bar is not None:
            bar.stop()
