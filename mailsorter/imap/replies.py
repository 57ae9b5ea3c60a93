"""Reads the server's replies (RFC 9051 section 9). No I/O.

imapclient's own parser takes over twice as long, and fails on a folder with a `[` in its name.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from itertools import islice, pairwise
from typing import Any

from mailsorter.imap.types import OWN, Disconnected, Fetched, FolderChanged, ImapError, Refused, Throttled
from mailsorter.mail.message import BODY_BYTES, HEADER_BYTES

LITERAL = b"\0"
"""Stands in a line's text where a literal was. IMAP allows the byte nowhere else."""
UNQUOTABLE = re.compile(rb"[\0\r\n]")
PAUSE_SECONDS = 300.0
MOST_UIDS = 10_000_000
"""Of one search. A few bytes of ESEARCH can name four billion."""

_TOKEN = re.compile(rb'[()\0]|"[^"\\]*(?:\\.[^"\\]*)*"|[^ ()\0]+')
_STATUS_LINE = re.compile(rb"([*\w]+ )(OK|NO|BAD|BYE)(?: +|(?=\r?\n))(\[[A-Z-]+)?(.*?)\r?\n", re.I | re.S)
_DATA_LINE = re.compile(rb"\* (?:\d+ )?[A-Z]+", re.I)
_ESCAPE = re.compile(rb"\\(.)")
_CODE = re.compile(r"\[([A-Za-z-]+)")
_THROTTLING = re.compile(
    r"\[THROTTLED\]|is throttled|rate limit|bandwidth limit|too many (simultaneous|connections|requests)",
    re.I,
)
_EXISTS = re.compile(rb"(\d+) EXISTS")
_UIDVALIDITY = re.compile(rb"OK \[UIDVALIDITY (\d+)")
_UID_SET = rb"(\d+(?:[:,]\d+)*)"
_COPYUID = re.compile(rb"(\d+) %s %s" % (_UID_SET, _UID_SET))
_CONTRARY = {"$junk", "$notjunk"}
"""Together they count as neither (RFC 9051 section 2.3.2)."""
_BACKOFF = re.compile(r"Backoff Time: (\d{1,12}) milliseconds", re.I)


def in_usual_form(text: bytes) -> bytes:
    """The first line of a response, as imaplib and the rest of this package expect it.

    RFC 9051 section 9 allows keywords in any case, and after OK or NO any words or none. Words that end
    like `{5}` announce no literal.
    """
    if status := _STATUS_LINE.fullmatch(text):
        tag, outcome, code, words = status.groups(b"")
        return b"%s%s %s%s%s\r\n" % (tag, outcome.upper(), code.upper(), words, b" " * words.endswith(b"}"))
    data = _DATA_LINE.match(text)
    return data[0].upper() + text[data.end() :] if data else text


class _Nil(bytes):
    """False, but keeps its spelling: as a folder's name or a flag, NIL is a word (RFC 9051 section 4.5)."""

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True, slots=True)
class Line:
    """One untagged response, without its `* `."""

    text: bytes
    literals: Sequence[bytes] = ()

    def values(self) -> list[Any]:
        """Atoms and strings as bytes, and what is in parentheses as a list. NIL is false."""
        literals = iter(self.literals)
        current: list[Any] = []
        outer: list[list[Any]] = []
        for token in _TOKEN.findall(self.text):
            if token == b"(":
                outer.append(current)
                current = []
                outer[-1].append(current)
            elif token == b")":
                current = outer.pop() if outer else current
            elif token == LITERAL:
                current.append(next(literals, b""))
            elif token.startswith(b'"'):
                current.append(_ESCAPE.sub(rb"\1", token[1:-1]))
            else:
                current.append(_Nil(token) if token.upper() == b"NIL" else token)
        return outer[0] if outer else current


def of_kind(kind: bytes, lines: Sequence[Line]) -> list[list[Any]]:
    """The values of each `* KIND ...` response."""
    return [line.values()[1:] for line in lines if line.text[: len(kind) + 1].rstrip() == kind]


def pairs(values: Sequence[Any]) -> dict[bytes, Any]:
    return {name.upper(): value for name, value in zip(values[::2], values[1::2], strict=False)}


def messages_in(lines: Sequence[Line]) -> dict[int, dict[bytes, Any]]:
    """FETCH items by UID. A server may spread one message over several responses."""
    responses: list[dict[bytes, Any]] = []
    by_number: dict[bytes, dict[bytes, Any]] = {}
    for line in lines:
        match line.values():
            case [bytes(number), b"FETCH", list(values)] if number.isdigit():
                if number not in by_number:
                    responses.append(by_number.setdefault(number, {}))
                by_number[number].update(pairs(values))
            case [_, b"EXPUNGE"]:
                by_number = {}  # the numbers shift, even during UID FETCH (RFC 9051 section 7.5.1)
    messages: dict[int, dict[bytes, Any]] = {}
    for items in responses:
        if b"UID" in items:
            messages.setdefault(int(items[b"UID"]), {}).update(items)
    return messages


def size_and_validity(lines: Sequence[Line]) -> tuple[int | None, int | None]:
    """Of the folder just opened. The last word counts: earlier ones may be late news of the one before."""
    size = validity = None
    for line in lines:
        if found := _EXISTS.match(line.text):
            size = int(found[1])
        elif found := _UIDVALIDITY.match(line.text):
            validity = int(found[1])
    return size, validity


def found_uids(lines: Sequence[Line]) -> set[int]:
    """What a UID SEARCH found. IMAP4rev2 answers with ESEARCH (RFC 9051 section 7.3.4)."""
    found = {int(uid) for result in of_kind(b"SEARCH", lines) for uid in result if isinstance(uid, bytes)}
    for result in of_kind(b"ESEARCH", lines):
        for name, value in pairwise(result):
            if isinstance(name, bytes) and name.upper() == b"ALL":
                found.update(islice(_uids_in(value), MOST_UIDS + 1))
            if len(found) > MOST_UIDS:
                raise ValueError("too many UIDs")
    return found


def flags_of(items: dict[bytes, Any]) -> frozenset[str]:
    flags = {flag.decode(errors="replace").lower() for flag in items.get(b"FLAGS") or ()}
    flags.discard("\\recent")  # belongs to the connection, not to the message
    if flags >= _CONTRARY:
        flags -= _CONTRARY
    if any(label in (b"\\Sent", b"\\Draft", b"\\Drafts") for label in items.get(b"X-GM-LABELS") or ()):
        flags.add(OWN)
    return frozenset(flags)


def section(items: dict[bytes, Any], name: bytes) -> bytes | None:
    value: bytes | None = items.get(b"BODY[%s]<0>" % name, items.get(b"BODY[%s]" % name))
    return value


def fetched_of(uid: int, items: dict[bytes, Any]) -> Fetched:
    raw = (section(items, b"HEADER") or b"")[:HEADER_BYTES] + (section(items, b"TEXT") or b"")[:BODY_BYTES]
    size = int(items.get(b"RFC822.SIZE") or len(raw))
    return Fetched(uid, flags_of(items), timestamp(items.get(b"INTERNALDATE")), size, raw)


def has_content(items: dict[bytes, Any], *, cut_short: bool) -> bool:
    """An answer that was cut short may have given one part of a message and not yet the other."""
    parts = section(items, b"HEADER"), section(items, b"TEXT")
    return any(parts) and not (cut_short and (None in parts or b"FLAGS" not in items))


def copied_uids(reports: Sequence[bytes], asked: Sequence[int], validity: int | None) -> dict[int, int]:
    """New UIDs by old, from those COPYUID codes (RFC 4315 section 3) that fit what was asked."""
    copied: dict[int, int] = {}
    for report in reports:
        if (found := _COPYUID.fullmatch(report.strip())) and validity in (None, int(found[1])):
            old, new = (list(islice(_uids_in(found[group]), len(asked) + 1)) for group in (2, 3))
            if len(old) == len(new) and set(old) <= set(asked):
                copied.update(zip(old, new, strict=True))
    return copied


def _uids_in(uid_set: bytes) -> Iterator[int]:
    for span in uid_set.split(b","):
        ends = [int(end) for end in span.split(b":")]
        yield from range(min(ends), max(ends) + 1)


def timestamp(internal_date: bytes | None) -> float:
    """Zero for a date that cannot be read: such mail counts as old, and is left alone."""
    try:
        moment: datetime = parsedate_to_datetime((internal_date or b"").decode().replace("-", " ", 2))
        return moment.timestamp() if moment.tzinfo else (moment - datetime(1970, 1, 1)).total_seconds()
    except (ValueError, OverflowError):
        return 0.0


def printable(text: bytes | str) -> str:
    """The server's words, fit for one line of a log or a terminal."""
    decoded = text.decode(errors="replace") if isinstance(text, bytes) else text
    return "".join(char if char.isprintable() else " " for char in decoded[:300]).strip()


def code_of(words: str) -> str:
    """The response code that a status response's text starts with (RFC 5530)."""
    found = _CODE.match(words)
    return found[1].upper() if found else ""


def throttling(words: str) -> Throttled | None:
    if not _THROTTLING.search(words):
        return None
    asked = _BACKOFF.search(words)
    seconds = min(max(int(asked[1]) / 1000, 1), 3600) if asked else PAUSE_SECONDS
    return Throttled(f"the server asks for a pause: {words}", seconds)


def refusal(action: str, words: str) -> ImapError:
    """What a NO or BAD means."""
    code = code_of(words)
    if code in ("TRYCREATE", "NONEXISTENT"):
        return FolderChanged(f"cannot {action}: the folder is gone")
    if pause := throttling(words):
        return pause
    if "authenticated but not connected" in words:  # Exchange: a passing fault, or a bad sign-in
        return Throttled(f"{words} If this lasts, check `username` and that IMAP is turned on", PAUSE_SECONDS)
    if code == "UNAVAILABLE" or "AccessTokenExpired" in words:
        return Disconnected(f"the server cannot {action} for now: {words}")
    if code == "OVERQUOTA":
        return Refused(f"cannot {action}: the mailbox is over its quota. Delete some mail ({words})")
    return Refused(f"the server refused to {action}: {words}")
