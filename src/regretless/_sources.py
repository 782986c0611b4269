"""A digest of source code, which tells whether something that was kept is still valid."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


@cache
def source_digest(folder: Path) -> str:
    """Changes with any edit to the Python files of a package."""
    files = sorted(folder.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
