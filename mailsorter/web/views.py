"""What the pages and the API show, read from the database and the sorter in memory. Never the server."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import structlog
from flask import abort

from mailsorter.mail.features_words import words
from mailsorter.mail.message import Message
from mailsorter.service.account import Account
from mailsorter.sorting.folders import Role
from mailsorter.store import contents, folders, listings, reports, search
from mailsorter.store.database import Transaction
from mailsorter.store.folders import KnownFolder
from mailsorter.store.journal import FILINGS
from mailsorter.store.listings import Listed, Place
from mailsorter.store.reports import HistoryEntry, HistoryFilter
from mailsorter.web import desk

if TYPE_CHECKING:
    from mailsorter.sorting.sorter import Sorter

log = structlog.get_logger()

PAGE = 20
LAST_PAGE = 5000
MOST_COUNTED = 100
LONGEST_QUERY = 200


@dataclass(frozen=True, slots=True)
class Suggestion:
    folder: Place
    probability: float
    reasons: list[str] = field(default_factory=list)

    @property
    def likely(self) -> bool:
        return self.probability >= 0.25


@dataclass
class Mail(Listed):
    suggestions: list[Suggestion] | None = None
    """None where they were not asked for, or the model is not ready."""

    @property
    def home(self) -> Place | None:
        """The one folder that it can be moved out of."""
        homes = [place for place in self.folders if place.role in (Role.INBOX, Role.TARGET, Role.JUNK)]
        return homes[0] if len(homes) == 1 else None


@dataclass(frozen=True, slots=True)
class Page:
    messages: list[Mail]
    more: bool


@dataclass(frozen=True, slots=True)
class Detail:
    message: Mail
    moves: list[HistoryEntry]
    undo: int | None
    """The filing that can still be undone."""


class View:
    """One account, as one request sees it."""

    def __init__(self, name: str) -> None:
        self.account: Account = desk.account(name)
        self.name, self.db = name, self.account.db
        with self.db.read() as tx:
            self.known = folders.load(tx)
        live = [folder for folder in self.known.values() if folder.label and not folder.gone]
        self.inbox_ids = [folder.id for folder in live if folder.role is Role.INBOX]
        self.choices = sorted(
            (folder for folder in live if folder.subscribed or folder.role is Role.INBOX),
            key=lambda folder: (folder.role is not Role.INBOX, folder.path.casefold()),
        )
        """Where mail can be put. Mail clients hide a folder that is not subscribed."""
        self._by_label = {f.label: f for f in sorted(self.choices, key=lambda f: f.path == f.label)}

    def folder(self, folder_id: int) -> KnownFolder:
        return self.known.get(folder_id) or abort(404, "There is no such folder.")

    def count_to_review(self) -> int:
        with self.db.read() as tx:
            return listings.count_unfiled(tx, self.inbox_ids, MOST_COUNTED)

    def review(self, page: int) -> Page:
        with self.db.read() as tx:
            ids = listings.unfiled(tx, self.inbox_ids, (page - 1) * PAGE, PAGE + 1)
            found, stored = self._page(tx, ids), contents.load(tx, ids[:PAGE])
        with desk.sorter_of(self.account) as sorter:
            for mail in found.messages:
                mail.suggestions = self._suggestions(sorter, mail, stored[mail.id], explained=False)
        return found

    def search(self, query: str, *, whole_words: bool, sender: str, folder_id: int | None, page: int) -> Page:
        if len(query) > LONGEST_QUERY:
            abort(400, f"A search may have up to {LONGEST_QUERY} characters.")
        terms = list(dict.fromkeys(words(query)))
        conditions = [search.matches(terms, whole_words=whole_words)] if terms else []
        if sender:
            conditions.append(listings.from_sender(sender.strip().lower()))
        if folder_id is not None:
            conditions.append(listings.in_folder(self.folder(folder_id).id))
        if not conditions or (query.strip() and not terms):
            return Page([], more=False)
        with self.db.read() as tx:
            return self._page(tx, listings.newest(tx, conditions, (page - 1) * PAGE, PAGE + 1))

    def history(self, wanted: HistoryFilter, limit: int = PAGE) -> tuple[list[HistoryEntry], bool]:
        with self.db.read() as tx:
            entries = reports.history(tx, wanted, limit + 1)
        return entries[:limit], len(entries) > limit

    def mails(self, ids: Sequence[int]) -> dict[int, Mail]:
        with self.db.read() as tx:
            return {mail.id: mail for mail in self._mails(tx, ids)}

    def stored(self, message_id: int) -> Message:
        with self.db.read() as tx:
            return contents.load(tx, [message_id]).get(message_id) or abort(404, "There is no such message.")

    def detail(self, message_id: int, stored: Message) -> Detail:
        mail = self.mails([message_id])[message_id]
        moves, _ = self.history(HistoryFilter(message_id=message_id))
        with desk.sorter_of(self.account) as sorter:
            mail.suggestions = self._suggestions(sorter, mail, stored, explained=True)
        return Detail(mail, moves, next((move.id for move in moves[:1] if can_undo(move, mail)), None))

    def word_weights(self, stored: Message, folder_id: int | None) -> dict[str, float]:
        label = None if folder_id is None else self.folder(folder_id).label
        with desk.sorter_of(self.account) as sorter:
            return sorter.word_weights(stored, label) if sorter and label else {}

    def _suggestions(
        self, sorter: "Sorter | None", mail: Mail, stored: Message, *, explained: bool
    ) -> list[Suggestion] | None:
        if sorter is None:
            return None
        if mail.erased:
            return []
        now = time.time()
        try:
            return [
                Suggestion(_place(folder), chance, sorter.reasons(stored, now, label) if explained else [])
                for label, chance in sorter.advise(stored, now).folders
                if (folder := self._by_label.get(label))
            ]
        except Exception:
            log.exception("a message could not be ranked", message=mail.id)
            return []

    def _page(self, tx: Transaction, ids: list[int]) -> Page:
        return Page(self._mails(tx, ids[:PAGE]), more=len(ids) > PAGE)

    def _mails(self, tx: Transaction, ids: Sequence[int]) -> list[Mail]:
        return [Mail(**vars(row)) for row in listings.describe(tx, ids)]


def can_undo(move: HistoryEntry, mail: Mail) -> bool:
    return move.kind in FILINGS and move.stands and mail.home is not None and mail.home.name == move.folder


def _place(folder: KnownFolder) -> Place:
    return Place(folder.id, folder.path, folder.role)
