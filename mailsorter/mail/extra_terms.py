"""Extractors that are off by default. docs/extending.md has what each is worth."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache

from mailsorter.errors import UserError
from mailsorter.mail.english import FUNCTION_WORDS
from mailsorter.mail.features import Terms, default_terms, topic
from mailsorter.mail.features_words import words
from mailsorter.mail.message import Message
from mailsorter.mail.stylometry import band

_EPOCH = datetime.fromtimestamp(0, UTC)
_CURRENCY = r"[$€£¥]|\b(?:USD|EUR|GBP|CHF)\b"
_NUMBER = r"\d[\d,.]{0,20}"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_ENTITIES = {
    "name": re.compile(r"\b[A-Z][a-z]{1,20} (?:[A-Z]\. )?[A-Z][a-z]{1,20}\b"),
    "amount": re.compile(rf"(?:{_CURRENCY}) ?{_NUMBER}|\b{_NUMBER} ?(?:{_CURRENCY})"),
    "date": re.compile(
        rf"\b(?:\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{2,4}}|{_MONTH} \d\d?|\d\d? {_MONTH})(?!\w)"
    ),
    "ticket": re.compile(r"\b[A-Z]{2,10}-\d{1,10}\b|(?<=#)\d{2,12}\b|(?<=# )\d{2,12}\b"),
}


def header_terms(message: Message) -> Terms:
    """The default terms less the subject and body, to go with another extractor of words."""
    return {name: terms for name, terms in default_terms(message).items() if name not in ("subject", "body")}


def stem_terms(message: Message) -> Terms:
    """The subject and body as English Snowball stems, without stop words."""
    stem = _stemmer()
    title, body = (
        [stem(word) for word in words(text) if word not in FUNCTION_WORDS and len(word) <= 40]
        for text in (topic(message.subject), message.text)
    )
    return {"subject": title, "body": title + title + body}


def shape_terms(message: Message) -> Terms:
    """Size, recipients, attachments and capitals."""
    numbers = {
        "size": message.size / 256,
        "text": len(message.text) / 32,
        "recipients": len(message.recipients),
        "attachments": len(message.attachments),
        "capitals in subject": _capitals(message.subject),
        "capitals in text": _capitals(message.text),
    }
    return {"shape": [f"{name} {band(value)}" for name, value in numbers.items()]}


def time_terms(message: Message) -> Terms:
    """The time of day and of the week at which it was written, in UTC."""
    if message.date is None:
        return {}
    # The calendar of weekdays repeats, so any date at all can be brought into range.
    moment = _EPOCH + timedelta(seconds=message.date % timedelta(weeks=1).total_seconds())
    day, part = moment.weekday(), moment.hour // 4
    return {"time": [f"hour {moment.hour}", f"part {part}", f"day {day}", f"day {day} part {part}"]}


def entity_terms(message: Message) -> Terms:
    """Names, amounts, dates and ticket numbers, found by their form."""
    text, terms = f"{message.subject}\n{message.text}", []
    for kind, pattern in _ENTITIES.items():
        found = [match.lower().rstrip(".,") for match in pattern.findall(text)]
        terms += [f"{kind} {entity}" for entity in found] + [f"{kind}s {band(len(found))}"]
        terms += {
            f"project {entity.partition('-')[0]}" for entity in found if kind == "ticket" and "-" in entity
        }
    return {"entities": terms}


def _capitals(text: str) -> float:
    return 100 * sum(map(str.isupper, text)) / max(sum(map(str.isalpha, text)), 1)


@cache
def _stemmer() -> Callable[[str], str]:
    try:
        import snowballstemmer
    except ImportError:
        raise UserError(
            "Stems need snowballstemmer. In the checkout, run: pipx install --force '.[stems]'"
        ) from None
    # A stemmer keeps its word in itself, so accounts in different threads cannot share one.
    return lru_cache(50_000)(lambda word: snowballstemmer.stemmer("english").stemWord(word))
