"""Feeds stored mail to a new sorter."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import structlog

from mailsorter.batches import batched
from mailsorter.learning.example import Example, Lesson
from mailsorter.mail.message import Message
from mailsorter.sorting.timing import MINUTE
from mailsorter.store import contents
from mailsorter.store.database import Database
from mailsorter.store.model import StoredExample

if TYPE_CHECKING:
    from mailsorter.sorting.sorter import Sorter

log = structlog.get_logger()

LEAST_OF_EACH_FOLDER = 20
MOST_SENT = 1000
MAILS_AT_ONCE = 200


def mail_of(db: Database, ids: Iterable[int]) -> dict[int, Message]:
    with db.read() as tx:
        return contents.load(tx, set(ids))


def note_sent(db: Database, sorter: "Sorter", sent: dict[int, float]) -> None:
    for ids in batched(sorted(sent, key=sent.__getitem__), MAILS_AT_ONCE):
        mail = mail_of(db, ids)
        for id_ in ids:
            with survived(id_):
                sorter.note_sent(mail[id_])


def teach(db: Database, plan: Sequence[tuple[StoredExample, Callable[[Example], None]]]) -> None:
    """Gives each example, with its mail, to the method beside it."""
    for chunk in batched(plan, MAILS_AT_ONCE):
        mail = mail_of(db, (example.message_id for example, _ in chunk))
        for example, method in chunk:
            with survived(id_ := example.message_id):
                method(Example(mail[id_], example.label, example.lesson, example.arrived, example.taught))


def place_in_time(example: StoredExample) -> tuple[float, str]:
    # Mail that was copied to the server folder by folder is shuffled, or the replay would find it too easy.
    shuffled = example.lesson in (Lesson.FOUND, Lesson.LEFT)
    return (example.taught - example.taught % (10 * MINUTE) if shuffled else example.taught, example.identity)


@contextmanager
def survived(message_id: int | None) -> Iterator[None]:
    """One message that the sorter chokes on must not stop the account at every start."""
    try:
        yield
    except Exception:
        log.exception("a message could not be learned", message=message_id)
