"""Advice on mail that has long lain in the inbox.

The daemon's sorter takes a backlog for evidence that such mail stays, and judges by today's habits. So a
sorter of its own goes through the folders' past, and is asked about each message twice: as of the day it
arrived, and as of today.
"""

import math
import sys
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from mailsorter.batches import batched
from mailsorter.learning.example import Lesson
from mailsorter.mail.features import keys_of
from mailsorter.mail.message import Message
from mailsorter.service import teaching
from mailsorter.service.account import Account
from mailsorter.sorting.advice import Advice
from mailsorter.sorting.filing import why_not_swept
from mailsorter.sorting.sorter import Sorter
from mailsorter.store import model
from mailsorter.store.model import StoredExample

MOST_EXAMPLES = 5000
LEAD_IN = 1000
"""Examples from before the oldest message of the backlog."""
_LAST_WORD = (Lesson.CORRECTED, Lesson.NOT_JUNK)
"""These are never sampled away or dated back, or a second sweep would repeat the first one's mistakes."""
_STRANGER = Advice((), 0.0, 0.0, sure=False, held="no folder has mail from its sender or list")
"""Such mail is never swept, so it is not ranked."""


class Backlog:
    def __init__(self, account: Account, dates: Mapping[int, float]) -> None:
        """`dates` has the messages that may be asked about, by id."""
        db, self._precision = account.db, account.settings.precision
        with db.read() as tx:
            everything = model.newest_examples(tx, sys.maxsize, 0, most_left=0)
            sent, senders = model.newest_sent(tx, teaching.MOST_SENT), model.senders_by_label(tx)
        self._folders_by_source: dict[str, set[str]] = {}
        for label, sender, list_id in senders:
            source = keys_of(Message("", sender, list_id=list_id)).source
            self._folders_by_source.setdefault(source, set()).add(label)
        examples = _spread(everything, since=min(dates.values()))
        times = [teaching.place_in_time(example)[0] for example in examples]
        sorter = self._sorter = Sorter(account.settings.sorter_settings)
        teaching.note_sent(db, sorter, sent)
        self._at_arrival: dict[int, Advice] = {}
        # Not the clock: after a long pause every folder would look abandoned.
        self._latest = max(filter(time.time().__ge__, [*dates.values(), *times]), default=time.time())
        taught = passed = 0

        def teach_until(moment: float) -> None:
            nonlocal taught
            for some in batched(examples[taught : bisect_right(times, moment)], teaching.MAILS_AT_ONCE):
                teaching.teach(db, [(example, sorter.replay) for example in some])
                taught += len(some)
                account.progress("Learning", taught + passed, len(examples) + len(dates))

        for ids in batched(sorted(dates, key=dates.__getitem__), teaching.MAILS_AT_ONCE):
            mail = teaching.mail_of(db, ids)
            for id_ in filter(mail.__contains__, ids):
                if keys_of(mail[id_]).source in self._folders_by_source:
                    teach_until(dates[id_])
                    self._at_arrival[id_] = sorter.advise(mail[id_], dates[id_])
            passed += len(ids)
            account.progress("Learning", taught + passed, len(examples) + len(dates))
        teach_until(math.inf)
        account.progress("Learning", 1, 1)

    def advise(self, message_id: int, message: Message) -> Advice:
        if message_id not in self._at_arrival:
            return _STRANGER
        then, today = self._at_arrival[message_id], self._sorter.advise(message, self._latest)
        known = today.best in self._folders_by_source.get(keys_of(message).source, ())
        held = why_not_swept(then, today, self._precision, automated=message.automated, known_source=known)
        confidence = max(today.confidence, then.confidence if then.best == today.best else 0)
        return replace(today, confidence=confidence, sure=not held, held=held)


def _spread(examples: list[StoredExample], since: float) -> list[StoredExample]:
    """In order of arrival: each folder's newest, and an even sample of the time that the backlog spans."""
    dated = [e if e.lesson in _LAST_WORD else e._replace(taught=e.arrived) for e in examples]
    dated.sort(key=teaching.place_in_time)
    start = max(0, bisect_left([example.taught for example in dated], since) - LEAD_IN)
    start = min(start, max(0, len(dated) - MOST_EXAMPLES))
    stride = math.ceil((len(dated) - start) / MOST_EXAMPLES)
    kept, later = [], Counter[str]()
    for place, example in reversed(list(enumerate(dated))):
        newer = later[example.label]
        sampled = newer < teaching.LEAST_OF_EACH_FOLDER or (place >= start and newer % stride == 0)
        if sampled or example.lesson in _LAST_WORD:
            kept.append(example)
        later[example.label] += 1
    return kept[::-1]
