"""Divergences, bounds and confidence sequences, as pure functions."""

from regretless.theory import bounds

__all__ = ["bounds"]
