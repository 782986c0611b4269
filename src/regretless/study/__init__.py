"""The live study: ask for a setting, tell its reward, and lose nothing."""

from regretless.study.errors import RewardConflict, StorageError, StoreRefused, UnknownTrial
from regretless.study.records import Best, Imported, Record, Status, Trial
from regretless.study.space import Choice, Range
from regretless.study.study import Study

__all__ = [
    "Best",
    "Choice",
    "Imported",
    "Range",
    "Record",
    "RewardConflict",
    "Status",
    "StorageError",
    "StoreRefused",
    "Study",
    "Trial",
    "UnknownTrial",
]
