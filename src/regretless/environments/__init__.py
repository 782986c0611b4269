"""The problems that policies are simulated on."""

from regretless.environments import problems
from regretless.environments.arms import Arms
from regretless.environments.continuum import Continuum

__all__ = ["Arms", "Continuum", "problems"]
