"""The rule that decides whether a ranked message is filed."""

from dataclasses import dataclass

from mailsorter.learning.example import JUNK, STAYS
from mailsorter.learning.learner import Ranking
from mailsorter.learning.record import Record
from mailsorter.sorting.advice import Advice

WANTED_BEFORE_JUNK = 200
JUNK_CONFIDENCE = 0.99
MAX_STAYS_PROBABILITY = 0.15


@dataclass(frozen=True, slots=True)
class JunkFacts:
    wanted_known: int
    in_own_thread: bool
    from_correspondent: bool
    rescued_sender: bool


def threshold(record: Record, *, careful: bool) -> float:
    return (1 + record.threshold) / 2 if careful else record.threshold


def why_held(ranking: Ranking, confidence: float, record: Record, *, careful: bool) -> str:
    """Why the message stays where it is. Empty if it is to be filed."""
    if not ranking.ranked:
        return "nothing has been learned yet"
    best = ranking.ranked[0][0]
    if best == STAYS:
        return "it looks like mail that you keep in the inbox"
    if not ranking.familiar:
        return "it is unlike the mail in any folder"
    if ranking.disputed:
        return "you have just moved such mail to another place"
    if ranking.habit and confidence >= record.precision:
        return ""
    if confidence < threshold(record, careful=False):
        return "no folder is likely enough"
    if confidence < threshold(record, careful=careful):
        return "your filing changed lately, so more certainty is needed for now"
    if dict(ranking.ranked).get(STAYS, 0) > MAX_STAYS_PROBABILITY:
        return "it may be mail that you keep in the inbox"
    if best in record.poor_labels:
        return "too many recent guesses for that folder were wrong"
    return ""


def why_not_swept(
    then: Advice, today: Advice, precision: float, *, automated: bool, known_source: bool
) -> str:
    """Why a message of the backlog stays, given the advice as of its arrival and as of today."""
    if not today.sure:
        return today.held
    if not known_source:
        return "its likeliest folder has no mail from its sender or list"
    # This sorter has only seen mail that has a folder, so its own threshold is too bold for a backlog.
    allowed, agreed = 1 - precision, then.best == today.best
    if then.sure and agreed and then.confidence >= 1 - allowed / 2:
        return ""
    if today.habit and today.confidence >= precision:
        return ""
    # People's topics change, so today's sorter is often sure and wrong about their old mail.
    if automated and (agreed or not then.sure) and today.confidence >= 1 - allowed / 5:
        return ""
    return "no folder is likely enough" if agreed else "your filing of that time points elsewhere, or nowhere"


def why_not_junked(confidence: float, precision: float, facts: JunkFacts) -> str:
    """Providers empty Junk by themselves, so a mistake there can lose mail."""
    if facts.wanted_known < WANTED_BEFORE_JUNK:
        return f"nothing goes to {JUNK} until {WANTED_BEFORE_JUNK} wanted mails are known"
    if facts.in_own_thread:
        return "it is a reply in a thread of yours"
    if facts.from_correspondent:
        return "you have written to its sender"
    if facts.rescued_sender:
        return f"you took mail from its sender out of {JUNK}"
    if confidence < max(JUNK_CONFIDENCE, precision):
        return f"{JUNK} needs more certainty than other folders"
    return ""
