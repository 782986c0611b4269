"""Running a user's Python file, and pointing at the line of it that failed."""

import hashlib
import importlib
import sys
import traceback
from os import PathLike
from pathlib import Path
from types import ModuleType

PREFIX = "regretless_user_"

_modules: set[str] = set()  # what `load` has added to sys.modules
_folders: set[str] = set()  # and to sys.path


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
    if (folder := str(file.parent)) not in sys.path:
        sys.path.append(folder)  # so that it can import its neighbours
        _folders.add(folder)
    # Bytecode would hide an edit to a neighbour that keeps its size within one second.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise ValueError(blame(error) or f"{path}: {type(error).__name__}: {error}") from error
    finally:
        sys.dont_write_bytecode = usual
        for new in sys.modules.keys() - before:
            if new == name or _lies_in(file.parent / new.partition(".")[0], sys.modules[new]):
                cloudpickle.register_pickle_by_value(sys.modules[new])
                _modules.add(new)
    return module


def forget() -> None:
    """Drop the loaded files and their neighbours, so that the next `load` reads all afresh."""
    import cloudpickle

    for name in _modules & sys.modules.keys():
        cloudpickle.unregister_pickle_by_value(sys.modules.pop(name))
    sys.path[:] = [folder for folder in sys.path if folder not in _folders]
    _modules.clear()
    _folders.clear()
    importlib.invalidate_caches()


def _lies_in(home: Path, module: ModuleType) -> bool:
    """Whether the module is the file `home`.py, or lies in the package `home`."""
    origin = Path(getattr(module, "__file__", None) or "nowhere")
    return home in (origin.with_suffix(""), *origin.parents)


def blame(error: BaseException) -> str | None:
    """The error with the last line of a loaded file that led to it, if one did."""
    places = [
        f"{Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).startswith(PREFIX)
    ]
    return f"{places[-1]}: {type(error).__name__}: {error}" if places else None
