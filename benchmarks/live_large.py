"""A study with a million trials, beside itself with ten thousand."""

from time import perf_counter
from unittest.mock import patch

import numpy as np
from live import open_shop
from measure import Cost, Row

import regretless as rl


def rows(rng, options):
    if options.only.search("ask and tell, open and ask, with 10^6 trials"):
        with open_shop(rng) as shop:
            yield from _large(shop)


def _large(shop):
    path, found = shop.file(), []
    study = shop.study(path)
    for size in (10**4, 10**6):
        shop.play(study, size - study.status().asked, 1000)
        opens = []
        # Only a small file is checked whole when it opens, which would flatter the large one.
        with patch("regretless.study.storage.sqlite.VERIFIED_BYTES", 0):
            for _ in range(40):  # at every distance from the last snapshot
                shop.play(study, 37, 37)
                start = perf_counter()
                with rl.Study(path) as reopened:
                    reopened.ask()
                opens.append(perf_counter() - start)
        opening = Row("open and ask, with 10^6 trials", Cost(np.mean(opens)))
        found.append([shop.steps("ask and tell, with 10^6 trials", study), opening])
    for small, large in zip(*found, strict=True):
        yield large.beside("with 10^4", small.each, 0.5)
