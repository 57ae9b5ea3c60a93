"""`mailsorter export`: the examples, by default in a form that shows nothing of the mail."""

import os
import sys
from collections.abc import Iterable
from contextlib import closing, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mailsorter.cli import accounts, output
from mailsorter.cli.options import AccountOption, YesOption
from mailsorter.errors import UserError


class Format(StrEnum):
    JSONL = "jsonl"
    SVMLIGHT = "svmlight"


def export(
    ctx: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="A new file. By default, standard output.")] = None,
    account: AccountOption = None,
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="The format.")
    ] = Format.JSONL,
    private: Annotated[
        bool, typer.Option("--with-text", help="Do not anonymise: write real names, subjects and text.")
    ] = False,
    message: Annotated[
        str | None, typer.Option(metavar="MESSAGE-ID", help="Only this mail, as it is. It is shown first.")
    ] = None,
    yes: YesOption = False,
) -> None:
    """Write the examples that were learned, anonymised, for a bug report or for research.

    Example: `mailsorter export examples.jsonl`
    """
    from mailsorter.config.load import choose_account, load_config
    from mailsorter.evaluation.exports import Anonymiser, Row, json_lines, svmlight_lines
    from mailsorter.mail.extractors import make_extractor
    from mailsorter.store import exports

    config = load_config(ctx.obj)
    name = choose_account(config, account)
    db = accounts.chosen(config, name)[name]
    if not db.path.exists():
        raise UserError(f"Nothing has been learned of {name} yet. Run `mailsorter run --once` first.")
    if file and file.exists():
        raise UserError(f"{file} exists already. Name a new file.")
    with closing(db), db.read() as tx:
        if message is None:
            rows = map(Row.of, exports.examples(tx))
            rows = rows if private else map(Anonymiser(), rows)
        else:
            rows = map(Row.of, exports.examples_of(tx, message.strip("<> \t\r\n")))
        if form is Format.SVMLIGHT:
            lines = svmlight_lines(rows, make_extractor(config.accounts[name].extractors))
        else:
            lines = json_lines(rows)
        if message is None:
            count = _write(file, lines)
            kind = "with real names and text: keep them to yourself" if private else "anonymised"
            output.complain(f"Wrote {count:,} examples, {kind}.")
            return
        shown = list(lines)
    _share(shown, file, yes)


def _share(lines: list[str], file: Path | None, yes: bool) -> None:
    if not lines:
        raise UserError(
            "No example has that Message-ID. Thunderbird shows it under View > Message Source, and mail "
            "becomes an example once you have filed it."
        )
    _write(None, lines)
    if file:
        if not yes:
            typer.confirm(f"Write exactly this to {output.clean(file)}?", abort=True, err=True)
        _write(file, lines)


def _write(file: Path | None, lines: Iterable[str]) -> int:
    count = 0
    try:
        with (
            open(file, "x", encoding="ascii", opener=_owner_only) if file else nullcontext(sys.stdout)
        ) as stream:
            for line in lines:
                stream.write(line + "\n")
                count += 1
    except BrokenPipeError:
        raise  # The reader has seen enough, and the command line ends quietly.
    except OSError as error:
        raise UserError(f"Cannot write {file or 'the export'}: {error.strerror}.") from None
    return count


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
