"""What the sorter is taught. Light to import: commands that do not learn use it too."""

from dataclasses import dataclass
from enum import StrEnum

from mailsorter.mail.message import Message

# A label is a folder's path with "/" between its parts, except for these two.
STAYS = "INBOX"
JUNK = "Junk"
MOST_LEFT = 1500
"""Examples that were merely left in the inbox: a large backlog must not crowd the folders out."""


class Lesson(StrEnum):
    """How a message came by a label."""

    FOUND = "found"  # in the folder at the first scan
    MOVED = "moved"  # put there by the user; with STAYS, moved back to the inbox
    CORRECTED = "corrected"  # filed by us, then put there by the user
    DELIVERED = "delivered"  # turned up there: a server rule, or a move that we never saw the start of
    CONFIRMED = "confirmed"  # filed there by us, and accepted
    LEFT = "left"  # with STAYS only: read and never filed
    NOT_JUNK = "not junk"  # with JUNK only: an example against that label and for no other


@dataclass(frozen=True, slots=True)
class Example:
    message: Message
    label: str
    lesson: Lesson
    arrived: float
    taught: float
    """When the label was given. For FOUND and LEFT this is `arrived`."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one prediction turned out."""

    identity: str
    predicted: str
    score: float
    """The `Advice.score` of that prediction."""
    actual: str
    """Where the message belonged; `predicted` itself if that is any of its labels."""
    filed: bool
    when: float
    in_bulk: bool = False
    """One of many moved at once, and not the first: drift detection passes over it."""
