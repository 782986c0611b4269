"""Kullback–Leibler divergences, in nats. SciPy loads only when a law or a density needs it."""

from regretless.theory.divergence.bernoulli import kl_bernoulli, kl_bernoulli_inverse

__all__ = ["kl_bernoulli", "kl_bernoulli_inverse"]
