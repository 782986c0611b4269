"""The errors that a caller may want to tell apart. Any other bad input is a plain ValueError."""


class UnknownTrial(ValueError):
    """A reward for a trial that this study never handed out."""


class RewardConflict(ValueError):
    """A second, different reward for a trial."""


class StoreRefused(ValueError):
    """The database is missing, foreign, damaged or from a newer release. It was left as it was."""


class StorageError(OSError):
    """The database is unreachable, locked or full. The call is safe to repeat."""
