"""Random streams. A repetition's stream depends on the seed and its own number alone."""

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]


def stream_states(seed: int, phase: int, repetitions: range) -> Words:
    """(repetitions, 4) states of NumPy's SFC64: three SplitMix64 outputs and the counter."""
    keys = np.random.SeedSequence(seed, spawn_key=(phase,)).generate_state(3, np.uint64)
    z = keys + np.array(repetitions, np.uint64)[:, None] * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        z = (z ^ (z >> np.uint64(shift))) * np.uint64(factor)
    return np.column_stack([z, np.ones(len(z), np.uint64)])


def new_generator() -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(0))


def move_to(rng: np.random.Generator, state: Words) -> None:
    """Put a generator at the start of a stream, which is much cheaper than making a new one."""
    rng.bit_generator.state = {
        "bit_generator": "SFC64",
        "state": {"state": state},
        "has_uint32": 0,
        "uinteger": 0,
    }
