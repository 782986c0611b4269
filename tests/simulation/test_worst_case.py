import numpy as np
import pytest

import regretless as rl


@pytest.mark.parametrize(("dimension", "exponent"), [(1, 1), (1, 0.5), (2, 1), (3, 0.7)])
def test_each_bump_fills_its_own_cube(dimension, exponent):
    family = rl.problems.bumps(2000, 2, dimension, exponent)
    sides, bump = family.sides, family[-2]
    height = 2 * (2 * sides) ** -exponent
    assert len(family) == sides**dimension
    assert bump.values(family.centre(-2)[None]) == pytest.approx(0.5 + height)
    assert bump.maximum == pytest.approx(0.5 + height)
    expected = np.full(len(family), 0.5)
    expected[-2] += height * exponent / (dimension + exponent)
    assert bump.bin_means(sides) == pytest.approx(expected, abs=1e-6)


def test_the_family_is_a_sequence():
    family = rl.problems.bumps(10)
    assert [bump.name for bump in family] == [bump.name for bump in family[:]]
    assert len(list(family)) == len(family)


def test_worst_case_lies_between_the_bounds_at_the_optimal_rate():
    worst = rl.worst_case(rl.Binned(rl.MOSS()), [10**3, 10**4, 10**5], candidates=8)
    low, high = worst.interval
    assert (worst.lower < worst.average).all()
    assert ((worst.lower < low) & (low < worst.mean) & (high < worst.bound)).all()
    assert worst.slope == pytest.approx(2 / 3, abs=0.06)
    assert "slope" in repr(worst)


def test_a_horizon_does_not_depend_on_the_others():
    both, one = (rl.worst_case(rl.Binned(rl.MOSS()), times, 4) for times in ([100, 300], 300))
    assert both.mean[1] == one.mean[0]
    assert one.slope is None


def test_it_finds_a_bump_that_the_policy_never_plays():
    always_the_middle = rl.Zooming(lipschitz=0)
    worst = rl.worst_case(always_the_middle, 1000, 1, lipschitz=0.5, candidates=99, engine="plain")
    assert len(rl.problems.bumps(1000, 0.5)) == 9
    assert worst.mean == pytest.approx([1000 * 0.5 / 4])  # either of the two widest
    assert worst.average == pytest.approx([1000 * 0.5 / 18 * 8 / 9])


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"horizons": []}, "horizons"),
        ({"horizons": [10, 0.5]}, "horizons"),
        ({"horizons": 10, "candidates": 0}, "candidates"),
        ({"horizons": 10, "lipschitz": -1}, "lipschitz"),
        ({"horizons": 10, "lipschitz": 1e30}, "limit"),
        ({"horizons": 10, "exponent": 2}, "exponent"),
    ],
)
def test_bad_arguments_are_named(arguments, name):
    with pytest.raises(ValueError, match=name):
        rl.worst_case(rl.Refine(), **arguments)
