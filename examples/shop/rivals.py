"""Two other ways to set the shop's price, with the same `ask` and `tell`."""

import os
import random
from types import SimpleNamespace

from app import HIGHEST, LOWEST, create_app


class EvenSplit:
    """An A/B test of four prices across the same range."""

    def ask(self):
        return SimpleNamespace(id=0, params={"price": random.choice([10, 20, 30, 40])})

    def tell(self, trial_id, revenue):
        pass


class OptunaDefault:
    """Optuna's default sampler, on its fastest storage that processes can share."""

    def __init__(self):
        import optuna
        from optuna.storages.journal import JournalFileBackend, JournalStorage

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        storage = JournalStorage(JournalFileBackend(os.environ["SHOP_STORAGE"]))
        self.study = optuna.create_study(
            storage=storage, study_name="shop", direction="maximize", load_if_exists=True
        )

    def ask(self):
        trial = self.study.ask()
        price = trial.suggest_float("price", LOWEST, HIGHEST, step=0.5)
        return SimpleNamespace(id=trial.number, params={"price": price})

    def tell(self, trial_id, revenue):
        self.study.tell(trial_id, revenue)


def even_split():
    return create_app(EvenSplit())


def optuna_default():
    return create_app(OptunaDefault())
