import pytest

SMALL = """
horizons = [50, 200]
repetitions = 6
policies = ["UCB()"]
[problems]
easy = [0.2, 0.7]
"""


@pytest.fixture
def experiment(tmp_path):
    """Write e.toml: a small experiment, with each `old=new` edit made to its text."""

    def write(*edits, text=SMALL):
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "e.toml").write_text(text, encoding="utf-8")
        return tmp_path / "e.toml"

    return write
