"""The export formats: JSON Lines, which `evaluate` reads back, and SVMlight."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mailsorter.errors import UserError
from mailsorter.evaluation.cases import Case, Mailbox
from mailsorter.learning.example import STAYS, Example
from mailsorter.mail.extractors import Extractor
from mailsorter.mail.message import Message
from mailsorter.sorting.timing import HOUR

LONGEST_LINE = 256 * 1024


class Row(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    label: str = Field(min_length=1)
    arrived: float = Field(gt=-1e12, lt=1e12)
    subject_length: int = 0
    body_length: int = 0
    message: Message

    @classmethod
    def of(cls, example: Example) -> "Row":
        message = example.message
        return cls(
            label=example.label,
            arrived=example.arrived,
            subject_length=len(message.subject),
            body_length=len(message.text),
            message=message,
        )


class Anonymiser:
    """Its key is random and is never saved, so no code can be checked against a guess."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)
        self._start: float | None = None

    def __call__(self, row: Row) -> Row:
        """Builds a new message, so that a field added to `Message` is left out until it is named here."""
        mail = row.message
        self._start = row.arrived if self._start is None else self._start
        return Row(
            label=STAYS if row.label == STAYS else self._code("f", row.label),
            # The exact time of a mail could find it in a list's public archive.
            arrived=(row.arrived - self._start) // HOUR * HOUR,
            subject_length=row.subject_length,
            body_length=row.body_length,
            message=Message(
                identity=self._code("m", mail.identity),
                sender=self._address(mail.sender),
                recipients=tuple(map(self._address, mail.recipients)),
                list_id=self._code("l", mail.list_id),
                message_id=self._code("t", mail.message_id),
                references=tuple(self._code("t", reference) for reference in mail.references),
                automated=mail.automated,
            ),
        )

    def _address(self, address: str) -> str:
        return address and f"{self._code('p', address)}@{self._code('d', address.rpartition('@')[2]) or 'd0'}"

    def _code(self, kind: str, value: str) -> str:
        digest = hashlib.blake2b(f"{kind}{value}".encode(), digest_size=8, key=self._key).digest()
        return value and f"{kind}{int.from_bytes(digest)}"


def json_lines(rows: Iterable[Row]) -> Iterator[str]:
    # ASCII alone, so that nothing in a mail can steer the terminal that shows it.
    return (
        row.model_dump_json(exclude_defaults=True, ensure_ascii=True).replace("\x7f", "\\u007f")
        for row in rows
    )


def svmlight_lines(rows: Iterable[Row], extract: Extractor) -> Iterator[str]:
    """Labels and terms are numbered as they first appear. Features 1 and 2 are the two lengths."""
    labels: dict[str, int] = {}
    numbers: dict[tuple[str, str], int] = {}
    for row in rows:
        terms = ((field, term) for field, found in extract(row.message).items() for term in found)
        values = Counter(numbers.setdefault(term, len(numbers) + 3) for term in terms)
        values.update({1: row.subject_length, 2: row.body_length})
        features = (f"{number}:{value}" for number, value in sorted(values.items()) if value)
        yield " ".join([str(labels.setdefault(row.label, len(labels) + 1)), *features])


def read_export(path: Path) -> Mailbox:
    cases = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
            where = f"Line {number} of {path} is not what `mailsorter export` writes"
            if len(line) == LONGEST_LINE:
                raise UserError(f"{where}: it is longer than {LONGEST_LINE // 1024} KB.")
            if not line.strip():
                continue
            try:
                row = Row.model_validate_json(line)
            except ValidationError as error:
                first = error.errors()[0]
                raise UserError(": ".join([where, *map(str, first["loc"]), f"{first['msg']}."])) from None
            cases.append(Case(row.message, row.label, row.arrived, f"{path.name}#{number}"))
    return Mailbox(sorted(cases, key=lambda case: case.arrived))
