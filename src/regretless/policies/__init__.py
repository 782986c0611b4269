"""Policies, one a file. `base.Policy` states the interface that they share."""

from regretless.policies.base import Policy
from regretless.policies.binned import Binned
from regretless.policies.custom_index import Index
from regretless.policies.doubling import Doubling
from regretless.policies.klucb import KLUCB
from regretless.policies.moss import MOSS
from regretless.policies.ucb import UCB

__all__ = ["KLUCB", "MOSS", "UCB", "Binned", "Doubling", "Index", "Policy"]
