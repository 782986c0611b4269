"""Running a user's Python file, and pointing at the line of it that failed."""

import hashlib
import sys
import traceback
from os import PathLike
from pathlib import Path
from types import ModuleType

PREFIX = "regretless_user_"


def load(path: str | PathLike[str]) -> ModuleType:
    """Run the file, once for each content. What it defines can travel to a cluster."""
    import cloudpickle

    file = Path(path).resolve()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    name = PREFIX + hashlib.sha256(bytes(file) + source).hexdigest()[:16]
    if name in sys.modules:
        return sys.modules[name]
    before = set(sys.modules)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # so that it can import its neighbours
    try:
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise ValueError(blame(error) or f"{path}: {type(error).__name__}: {error}") from error
    for new in sys.modules.keys() - before:
        origin, top = getattr(sys.modules[new], "__file__", None), new.partition(".")[0]
        home = file.parent / top
        if new == name or (
            origin and home in (Path(origin).with_suffix(""), *Path(origin).parents)
        ):
            cloudpickle.register_pickle_by_value(sys.modules[new])
    return module


def blame(error: BaseException) -> str | None:
    """The error with the last line of a loaded file that led to it, if one did."""
    places = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).startswith(PREFIX)
    ]
    return f"{places[-1]}: {type(error).__name__}: {error}" if places else None
