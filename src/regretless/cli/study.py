"""`regretless study`: a live study from a shell script, or from a program in any language."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from regretless.cli.output import JsonFlag, print_json, print_line, print_table, printable

if TYPE_CHECKING:
    from regretless.study import Choice, Range, Study

TRY_AGAIN = 75  # the exit status when the database is unavailable, as in sysexits.h


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        # Any other complaint about a misplaced URL would quote it, password and all.
        for place, word in enumerate(args):
            first = place == 1 or (place > 1 and args[1].startswith("-"))
            if re.match(r"postgres[\w+]*:/", word) and not first:
                raise ValueError("the database's URL must come straight after the command's name")
        return super().resolve_command(ctx, args)


app = typer.Typer(cls=_Commands, help="Tune a setting on live traffic.", rich_markup_mode=None)

Storage = Annotated[str, typer.Argument(help="A SQLite file, or a postgresql:// URL.")]
Name = Annotated[str | None, typer.Option(help="The study, if the database has several.")]
Confidence = Annotated[float, typer.Option(help="Of the intervals.")]

_RANGE = "NAME=LOW:HIGH, NAME=LOW:HIGH:STEP or NAME=LOW:HIGH:log"
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def create(
    storage: Storage,
    ranges: Annotated[list[str] | None, typer.Option("--range", help=f"{_RANGE}.")] = None,
    choices: Annotated[
        list[str] | None,
        typer.Option("--choice", help='NAME=A,B,C, or a JSON list as in NAME=["a, b", 2].'),
    ] = None,
    reward: Annotated[
        str | None, typer.Option(help="LOW:HIGH, the possible rewards.  [default: 0:1]")
    ] = None,
    minimize: Annotated[bool, typer.Option("--minimize", help="Lower is better.")] = False,
    expiry: Annotated[
        str | None, typer.Option(help="How long a trial waits, such as 90s, 30m, 2h or 7d.")
    ] = None,
    default_reward: Annotated[float | None, typer.Option(help="Of an expired trial.")] = None,
    policy: Annotated[str | None, typer.Option(help="By default Refine or KLUCB.")] = None,
    horizon: Annotated[int | None, typer.Option(help="For a policy that needs it.")] = None,
    seed: Annotated[int | None, typer.Option(help="Makes the trials repeatable.")] = None,
    name: Name = None,
    json: JsonFlag = False,
) -> None:
    """Create a study. Creating the same one again changes nothing."""
    axes = [*map(_range, ranges or []), *map(_choice, choices or [])]
    if not axes or len(dict(axes)) < len(axes):
        raise ValueError("give each parameter once, with --range price=5:50 or --choice text=a,b")
    with _opened(
        storage,
        name,
        policy,
        space=dict(axes),
        reward=None if reward is None else _numbers(reward, "--reward", "LOW:HIGH", 2),
        minimize=minimize or None,
        expiry=None if expiry is None else _seconds(expiry),
        default_reward=default_reward,
        horizon=horizon,
        seed=seed,
    ) as study:
        if json:
            print_json({"name": study.name, **study.settings.as_data()})
        else:
            print_line(f"The study {study.name!r} is ready.")
            for label, text in study.settings.summary().items():
                print_line(f"{label}: {text}")


@app.command()
def ask(
    storage: Storage,
    count: Annotated[int | None, typer.Option(help="Ask for so many; JSON is then a list.")] = None,
    policy: Annotated[str | None, typer.Option(help="FILE.py:NAME, if it is your own.")] = None,
    name: Name = None,
    json: JsonFlag = False,
) -> None:
    """Hand out the next setting to try, with its trial's id."""
    with _opened(storage, name, policy) as study:
        trials = study.ask_many(1 if count is None else count)
    if json:
        print_json(trials[0] if count is None else trials)
    else:
        print_table(["id", *study.space], ([t.id, *t.params.values()] for t in trials))


# Unknown options pass, so that a negative reward is not taken for one.
@app.command(context_settings={"ignore_unknown_options": True})
def tell(
    storage: Storage,
    results: Annotated[
        list[str],
        typer.Argument(metavar="ID REWARD ...", help="Pairs, or - to read them from the input."),
    ],
    name: Name = None,
    json: JsonFlag = False,
) -> None:
    """Record rewards: all of them or none. Repeating one is harmless."""
    if unknown := [word for word in results if word.startswith("--")]:
        raise ValueError(f"no such option: {unknown[0]}")
    words = sys.stdin.read().split() if results == ["-"] else results
    if len(words) % 2:
        raise ValueError("give a trial's id and then its reward, such as: 12 19.5")
    pairs: list[Any] = [
        (_number(id), _number(reward)) for id, reward in zip(words[::2], words[1::2], strict=True)
    ]
    with _opened(storage, name) as study:
        new = study.tell_many(pairs)
    if json:
        print_json({"recorded": new, "repeated": len(pairs) - new})
    else:
        print_line(
            f"{new:,} recorded" + f", {len(pairs) - new:,} already told" * (new < len(pairs))
        )


@app.command()
def status(
    storage: Storage, confidence: Confidence = 0.95, name: Name = None, json: JsonFlag = False
) -> None:
    """Show the counts and the recommended setting."""
    with _opened(storage, name) as study:
        found = study.status(confidence)
    if json:
        print_json(found)
    else:
        for line in found.lines():
            print_line(line)


@app.command("import")
def import_log(
    storage: Storage,
    log: Annotated[str, typer.Argument(help="A CSV file with a row for each past trial.")],
    reward: Annotated[str, typer.Option(help="The reward's column.")] = "reward",
    columns: Annotated[
        list[str] | None, typer.Option("--column", help="PARAMETER=COLUMN, where they differ.")
    ] = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Leave out bad rows.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Add rows seen before, too.")] = False,
    name: Name = None,
    json: JsonFlag = False,
) -> None:
    """Learn from a log, or from another study's export: all of it or nothing."""
    renamed = dict(_named(text, "--column", "PARAMETER=COLUMN") for text in columns or [])
    with _opened(storage, name) as study:
        imported = study.import_log(log, reward, columns=renamed, skip_bad=skip_bad, again=again)
    if json:
        print_json(imported)
    else:
        for line in str(imported).split("\n"):
            print_line(line)


@app.command()
def export(
    storage: Storage,
    file: Annotated[str, typer.Argument(help="The CSV file to write.")],
    name: Name = None,
    json: JsonFlag = False,
) -> None:
    """Write every trial to a CSV file."""
    with _opened(storage, name) as study:
        rows = study.export(file)
    if json:
        print_json({"file": file, "rows": rows})
    else:
        print_line(f"Wrote {rows:,} row{'s' * (rows != 1)} to {file}")


@app.command()
def report(
    storage: Storage,
    file: Annotated[str, typer.Argument(help="The HTML file to write.")] = "study.html",
    confidence: Confidence = 0.95,
    name: Name = None,
    json: JsonFlag = False,
) -> None:
    """Write one HTML page that shows what the study has learnt."""
    with _opened(storage, name) as study:
        from regretless.report.study import write_report

        path = write_report(study, file, confidence)
    if json:
        print_json({"file": path})
    else:
        print_line(f"Wrote {path}")


@contextmanager
def _opened(
    storage: str, name: str | None, policy: str | None = None, **settings: Any
) -> Iterator["Study"]:
    from regretless.study import StorageError, Study

    if policy is not None:
        from regretless import specs

        settings["policy"] = specs.policy(policy)
    try:
        with Study(storage, name=name, **settings) as study:
            yield study
    except StorageError as error:
        print("error:", printable(error), file=sys.stderr)
        raise typer.Exit(TRY_AGAIN) from None


def _named(text: str, option: str, form: str) -> tuple[str, str]:
    name, _, rest = text.partition("=")
    if not name.strip() or not rest.strip():
        raise ValueError(f"{option} must be {form}, got {text!r}")
    return name.strip(), rest.strip()


def _number(word: str) -> Any:
    """The number that a word spells, or else the word, for the caller's own check to name."""
    for kind in (int, float):
        try:
            return kind(word.replace("_", "?"))
        except ValueError:
            continue
    return word


def _numbers(text: str, option: str, form: str, *counts: int) -> Any:
    numbers = tuple(map(_number, text.split(":")))
    if len(numbers) not in counts or any(isinstance(number, str) for number in numbers):
        raise ValueError(f"{option} must be {form}, got {text!r}")
    return numbers


def _range(text: str) -> tuple[str, "Range | Choice"]:
    from regretless.study import Range

    name, ends = _named(text, "--range", _RANGE)
    low, high, *step = _numbers(ends.removesuffix(":log"), "--range", _RANGE, 2, 3)
    return name, Range(low, high, step[0] if step else None, log=ends.endswith(":log"))


def _choice(text: str) -> tuple[str, "Range | Choice"]:
    from json import JSONDecodeError, loads

    from regretless.study import Choice

    name, listed = _named(text, "--choice", "NAME=A,B,C")
    if listed.startswith("["):
        try:
            return name, Choice(loads(listed))
        except JSONDecodeError as error:
            raise ValueError(f"--choice {name} is not a JSON list: {error}") from None
    words = [word.strip() for word in listed.split(",")]
    # Numbers only if nothing is lost: 007 and the version 1.10 stay text.
    numbers = [_number(word) for word in words]
    exact = all(not isinstance(n, str) and str(n) == w for n, w in zip(numbers, words, strict=True))
    return name, Choice(numbers if exact else words)


def _seconds(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smhd]?)", text.strip())):
        raise ValueError(f"--expiry must be a time such as 90s, 30m, 2h or 7d, got {text!r}")
    return float(found[1]) * _UNITS[found[2]]
