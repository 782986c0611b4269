"""From what the user typed to a backend. No message here repeats it, as it may hold a password."""

import os
import re

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from regretless.study.storage.backend import Backend
from regretless.study.storage.postgres import Postgres
from regretless.study.storage.sqlite import SQLite

# A mistyped URL must not become a file that is named after its password.
_MEANT_AS_URL = re.compile(r"\s*[\w+]{2,}(:/|//.*@)|.*(://|\w:[^\\]*@|\b(password|dbname) *=)")
# Only with these can a password be told from the host.
_CLEAR = re.compile(r"[\w+]+://([^@?]*@)?[^@]*")
_FORM = (
    "storage must be the path of a SQLite file, or a URL such as "
    "postgresql://user:password@host:5432/database, with @ and ? in a password written %40 and %3F"
)


def locate(storage: object, create: bool) -> Backend:
    if not isinstance(storage, str | os.PathLike):
        raise ValueError(f"{_FORM}; got a {type(storage).__name__}")
    path = os.fsdecode(storage)
    if path.startswith("sqlite:///"):
        path = path.removeprefix("sqlite:///")
        if "?" in path:
            raise ValueError("a sqlite:/// URL takes no options: give the path alone")
    elif _MEANT_AS_URL.match(path):
        return _server(path.strip())
    if path.strip() in ("", ":memory:"):
        raise ValueError(f"a study is always kept on disk, so {_FORM}")
    return SQLite(path, create)


def _server(address: str) -> Backend:
    try:
        url = make_url(address) if _CLEAR.fullmatch(address) else None
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise ValueError(_FORM)
    return Postgres(url)
