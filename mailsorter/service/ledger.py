"""Turns what was seen into labels, lessons for the model and entries in its record."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mailsorter.imap.types import ANSWERED, DELETED, OWN, SEEN
from mailsorter.learning.example import STAYS, Lesson
from mailsorter.mail.message import Message
from mailsorter.sorting import events
from mailsorter.sorting.events import Sighting, Standing
from mailsorter.sorting.folders import Role
from mailsorter.sorting.timing import DAY, MINUTE
from mailsorter.store import contents, facts, folders, journal, messages, model
from mailsorter.store.database import Transaction
from mailsorter.store.folders import KnownFolder
from mailsorter.store.journal import Fate
from mailsorter.store.messages import Copy, Tracked
from mailsorter.store.model import Step

Folders = Mapping[int, KnownFolder]

DIGEST_SENDER = "digest@mailsorter.invalid"
LOST = 0
"""Stands for the UID of a copy that has none."""
IN_TRANSIT = 10 * MINUTE
"""How long a client that moves by deleting and appending may take between the two."""


class Arrival(NamedTuple):
    folder_id: int
    uid: int
    flags: frozenset[str]
    arrived: float
    message: Message


@dataclass(slots=True)
class News:
    arrivals: list[Arrival] = field(default_factory=list)
    flags: defaultdict[int, dict[int, frozenset[str] | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By folder and UID. None for a copy that is gone."""
    cursors: dict[int, KnownFolder] = field(default_factory=dict)
    read_to_the_end: set[int] = field(default_factory=set)
    old_mail: bool = False
    """The arrivals were there before we first looked."""


@dataclass(slots=True)
class Change:
    item: Tracked
    entered: set[str] = field(default_factory=set)
    first_seen: bool = False
    standing: Standing | None = None
    """Set where an act of ours, not the server's state, changes the standing."""
    left: set[int] = field(default_factory=set)
    """The folders that it has just gone from."""


def is_junk_marked(flags: frozenset[str]) -> bool:
    return not flags.isdisjoint({"junk", "$junk"})


def placed_copies(item: Tracked, known: Folders) -> list[Copy]:
    """Its live copies in watched and target folders."""
    return [copy for copy in item.copies if DELETED not in copy.flags and known[copy.folder_id].label]


def enter(tx: Transaction, known: Folders, news: News, account: facts.Facts, now: float) -> None:
    """Saves the news, what it teaches and the cursors that pass it, in the caller's one transaction."""
    changes: dict[str, Change] = {}

    def tracked(items: list[Tracked]) -> list[Change]:
        return [changes.setdefault(item.identity, Change(item)) for item in items]

    tracked(messages.by_identity(tx, {arrival.message.identity for arrival in news.arrivals}))
    for folder_id, flags in news.flags.items():
        for change in tracked(messages.by_uid(tx, folder_id, flags)):
            _update_copies(change, folder_id, flags)
    lost = {id_: tracked(messages.without_uid(tx, id_)) for id_ in news.cursors}

    fresh: dict[int, Message] = {}
    free_id = messages.next_id(tx)
    for arrival in news.arrivals:
        message, label = arrival.message, known[arrival.folder_id].label
        may_be_new = not (news.old_mail or account.previewed)
        is_new = may_be_new and events.is_new(arrival.arrived, account.first_start or now)
        if message.identity not in changes:
            item = _first_sight(free_id + len(fresh), arrival, news.old_mail)
            changes[message.identity] = Change(item, first_seen=True)
        change = changes[message.identity]
        change.first_seen |= is_new and label == STAYS and _was_seen_early(change, known, now)
        if change.first_seen or change.item.erased:
            # A digest quotes other mail, which must be gone once that is erased or forgotten.
            kept = Message(message.identity, DIGEST_SENDER) if change.item.standing.ours else message
            fresh[change.item.id], change.item.erased = kept, False
        change.item.waiting |= change.first_seen and is_new and label == STAYS
        was_there = news.old_mail or (change.first_seen and not is_new and bool(lost[arrival.folder_id]))
        _add_copy(change, arrival, None if was_there else label, known, now)

    for folder_id in news.read_to_the_end:
        for change in lost[folder_id]:
            _update_copies(change, folder_id, {LOST: None})
    _mark_bulk(changes.values(), known)
    revise(tx, known, changes.values(), now, teach=not news.old_mail)
    blank = {change.item.id for change in changes.values() if change.item.erased}
    contents.save(tx, {id_: message for id_, message in fresh.items() if id_ not in blank})
    for folder in news.cursors.values():
        folders.save(tx, folder)
    if news.old_mail and news.arrivals:
        facts.update(tx, old_mail_batches=account.old_mail_batches + 1)


def revise(
    tx: Transaction, known: Folders, changes: Collection[Change], now: float, *, teach: bool = True
) -> None:
    """Works out what each message now means, and saves it."""
    steps: list[Step] = []
    to_erase = []
    for change in changes:
        item, before = change.item, change.item.standing
        seen = _sighting(change, known)
        item.standing = events.interpret(change.standing or before, seen, now)
        steps += _lessons(item, before, now)
        if seen.sent and not item.sent:
            item.sent = True
            steps.append(Step(now, "note_sent", item.id, {}))
        # Reorganising a folder does not make the predictions wrong that were right at the time.
        if not (item.in_bulk and item.verdict is not None):
            steps += _outcome(item, seen, now)
            if item.move_id and not change.standing:
                _note_fate(tx, item.move_id, before, item.standing)

        item.waiting = item.waiting and item.standing.may_be_filed and STAYS in seen.places
        item.waiting &= not item.standing.labels
        item.file_at = 0 if item.waiting else None
        item.gone_at = None if seen.on_server else item.gone_at or now
        expired = item.gone_at and now >= item.gone_at + events.ERASE_AFTER
        if not item.erased and (expired or item.standing.forgotten):
            item.erased = True
            to_erase.append(item.id)
        item.review_at = _next_review(item, seen, now)
    messages.save(tx, [change.item for change in changes])
    contents.erase(tx, to_erase)
    if teach:
        # What is taken back goes first, and of the rest the oldest: the model minds the order.
        model.append(
            tx, sorted(steps, key=lambda step: (step.step == "learn", step.arguments.get("arrived", 0)))
        )


def _first_sight(id_: int, arrival: Arrival, old_mail: bool) -> Tracked:
    message, arrived = arrival.message, arrival.arrived
    imported = message.date is not None and 0 < message.date < arrived - DAY
    dated = message.date if message.date and imported else arrived
    # Delivered mail has a Received header, so no sender can pass for a digest that we have lost track of.
    ours = message.sender == DIGEST_SENDER and "received" not in message.headers
    # When old mail was read is unknown; `interpret` clears this if it is unread.
    standing = Standing(read_at=arrived if old_mail else None, ours=ours)
    return Tracked(id_, message.identity, arrived, dated, message.size, standing=standing)


def _update_copies(change: Change, folder_id: int, flags: Mapping[int, frozenset[str] | None]) -> None:
    kept = []
    for copy in change.item.copies:
        now = flags.get(copy.uid or LOST, copy.flags) if copy.folder_id == folder_id else copy.flags
        if DELETED not in copy.flags and (now is None or DELETED in now):
            change.left.add(folder_id)
        if now is not None:
            kept.append(Copy(copy.folder_id, copy.uid, now))
    change.item.copies = kept


def _add_copy(change: Change, arrival: Arrival, label: str | None, known: Folders, now: float) -> None:
    item = change.item
    for copy in item.copies:
        if copy.folder_id == arrival.folder_id and copy.uid in (None, arrival.uid):
            copy.uid, copy.flags = arrival.uid, arrival.flags
            return
    if (
        label
        and DELETED not in arrival.flags
        and not (label == STAYS and _is_redelivery(change, arrival, known, now))
    ):
        change.entered.add(label)
    item.copies.append(Copy(arrival.folder_id, arrival.uid, arrival.flags))


def _was_seen_early(change: Change, known: Folders, now: float) -> bool:
    """New mail can show in Gmail's All Mail one poll before it shows in the inbox."""
    item = change.item
    only_archived = {known[copy.folder_id].role for copy in item.copies} == {Role.ARCHIVE} and not change.left
    untouched = item.predicted_at is None and item.standing.may_be_filed and not item.standing.labels
    return only_archived and untouched and now - item.arrived < IN_TRANSIT


def _is_redelivery(change: Change, arrival: Arrival, known: Folders, now: float) -> bool:
    """The same message arriving twice is no act of the user's, and must teach nothing."""
    item = change.item
    places = {known[copy.folder_id].label for copy in placed_copies(item, known)}
    if STAYS in places:
        return True
    in_transit = item.gone_at is not None and now - item.gone_at < IN_TRANSIT
    return not (places or change.left or in_transit or arrival.arrived == item.arrived)


def _mark_bulk(changes: Collection[Change], known: Folders) -> None:
    leavers = Counter(id_ for change in changes for id_ in change.left if known[id_].label != STAYS)
    counted: set[int] = set()
    for change in changes:
        emptied = {id_ for id_ in change.left if leavers[id_] >= events.BULK}
        if change.left and change.item.predicted:
            change.item.in_bulk = bool(emptied) and emptied <= counted
            counted |= emptied


def _sighting(change: Change, known: Folders) -> Sighting:
    live = [copy for copy in change.item.copies if DELETED not in copy.flags]
    homes = [known[copy.folder_id] for copy in live]
    roles = {folder.role for folder in homes}
    flags = frozenset().union(*(copy.flags for copy in live))
    return Sighting(
        places={label for folder in homes if (label := folder.label)},
        entered=change.entered,
        on_server=bool(live),
        archived=Role.ARCHIVE in roles,
        read=SEEN in flags,
        answered=ANSWERED in flags,
        junk_keyword=is_junk_marked(flags),
        sent=change.item.sent or Role.SENT in roles or OWN in flags,
        first_seen=change.first_seen,
    )


def _lessons(item: Tracked, before: Standing, now: float) -> Iterator[Step]:
    after = item.standing
    for label in before.labels:
        if before.labels[label] is not after.labels.get(label):
            del item.taught[label]
            yield Step(now, "unlearn", item.id, {"label": label})
    for label, lesson in after.labels.items():
        if label not in item.taught:
            times = {Lesson.FOUND: item.dated, Lesson.LEFT: item.dated, Lesson.CONFIRMED: after.filed_at}
            taught = item.taught[label] = times.get(lesson) or now
            yield Step(
                now,
                "learn",
                item.id,
                {"label": label, "lesson": lesson, "arrived": item.dated, "taught": taught},
            )


def _outcome(item: Tracked, seen: Sighting, now: float) -> Iterator[Step]:
    if item.predicted is None or item.predicted_at is None or now < item.predicted_at + events.RECORD_AFTER:
        return
    actual = events.verdict(item.standing, seen, item.predicted)
    if actual is not None and actual != item.verdict:
        item.verdict = actual
        outcome = {
            "predicted": item.predicted,
            "score": item.score,
            "actual": actual,
            "in_bulk": item.in_bulk,
        }
        yield Step(now, "record", item.id, {**outcome, "filed": item.move_id is not None, "when": now})


def _note_fate(tx: Transaction, move_id: int, before: Standing, after: Standing) -> None:
    if before.filed_to and not after.filed_to:
        journal.set_fate(tx, move_id, Fate.CORRECTED, after.last_put)
    elif after.filed_to in after.labels and after.filed_to not in before.labels:
        journal.set_fate(tx, move_id, Fate.CONFIRMED)


def _next_review(item: Tracked, seen: Sighting, now: float) -> float | None:
    times = [
        events.ripens_at(item.standing, seen),
        item.predicted_at and item.predicted_at + events.RECORD_AFTER,
        None if item.erased else item.gone_at and item.gone_at + events.ERASE_AFTER,
    ]
    return min((at for at in times if at and at > now), default=None)
