"""Asks for the folders and their counts, in as few round trips as the server allows."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

import structlog

from mailsorter.batches import batched
from mailsorter.imap import listing
from mailsorter.imap.connection import Connection, quoted
from mailsorter.imap.listing import INBOX, Entry, Layout, Provider
from mailsorter.imap.resting import Resting
from mailsorter.imap.types import Folder, Refused, Status
from mailsorter.sorting.folders import Role

STATUSES_AT_ONCE = 50
_NO_SUCH_FOLDER = b'"mailsorter-no-such-folder"'
_LIST, _LSUB = b'LIST "" "*"', b'LSUB "" "*"'

log = structlog.get_logger()


class Lister:
    def __init__(self, capabilities: frozenset[str], provider: Provider, has_condstore: bool) -> None:
        self._capabilities, self._provider = capabilities, provider
        self._items = b"(UIDVALIDITY UIDNEXT MESSAGES UNSEEN%s)" % (b" HIGHESTMODSEQ" * has_condstore)
        self._ways = _ways_to_list(capabilities, self._items)
        self._prefixes: dict[str, bool] | None = None if "NAMESPACE" in self._capabilities else {}
        self.resting = Resting()
        self._listed: list[Entry] = []
        self._uncounted: set[str] = set()
        self.layout = Layout([], {}, self._provider)

    def folders(
        self, connection: Connection, wanted: Callable[[Folder], bool], *, selected: bool
    ) -> list[Folder]:
        statuses = self._list_somehow(connection, selected)
        spelling = self.layout.spelling
        # LIST-STATUS too may leave a folder's status out (RFC 5819 section 2).
        missing = [f for f in self.layout.folders if spelling(f.name) not in statuses and wanted(f)]
        for chunk in batched(missing, 1 if self._provider is Provider.EXCHANGE else STATUSES_AT_ONCE):
            with connection.doing("count mail"):
                replies = connection.ask(
                    *(b"STATUS %s %s" % (quoted(spelling(folder.name)), self._items) for folder in chunk)
                )
                for reply in replies:
                    with contextlib.suppress(Refused):
                        reply.checked("count mail")
                statuses |= listing.statuses(replies[0].lines)
        self._report_uncounted([folder for folder in missing if spelling(folder.name) not in statuses])
        self.resting.keep_only({folder.name for folder in self.layout.folders})
        return [
            replace(folder, status=None if folder in self.resting else statuses.get(spelling(folder.name)))
            for folder in self.layout.folders
        ]

    def _report_uncounted(self, folders: list[Folder]) -> None:
        for folder in folders:
            if folder.role is Role.INBOX:
                raise Refused("the server gives no status of the inbox, so new mail cannot be found")
            if folder.name not in self._uncounted:
                log.warning("the server gives no status of a folder: it is left out", folder=folder.path)
        self._uncounted = {folder.name for folder in folders}

    def _list_somehow(self, connection: Connection, selected: bool) -> dict[bytes, Status]:
        """A way is given up only for a plainer one that works."""
        ways = self._ways
        while True:
            try:
                statuses = self._list(connection, ways[0], selected)
            except Refused:
                ways, selected = ways[1:], False
                if not ways:
                    raise
            else:
                self._ways = ways
                return statuses

    def _list(self, connection: Connection, lists: list[bytes], selected: bool) -> dict[bytes, Status]:
        first = []
        if selected:
            # STATUS is not for the selected folder (RFC 9051 section 6.3.11). A failed EXAMINE leaves that
            # folder without expunging (section 6.3.2).
            first.append(b"UNSELECT" if "UNSELECT" in self._capabilities else b"EXAMINE " + _NO_SUCH_FOLDER)
        if self._prefixes is None:
            first.append(b"NAMESPACE")
        with connection.doing("list the folders"):
            replies = connection.ask(*first, *lists)
            if self._prefixes is None:
                self._prefixes = listing.namespaces(replies[len(first) - 1].checked("list the namespaces"))
            for reply in replies[len(first) :]:
                lines = reply.checked("list the folders")
            subscribed = {entry.spelling for entry in listing.entries(b"LSUB", lines)}
            listed = [
                replace(entry, attributes=entry.attributes | {b"\\subscribed"})
                if entry.spelling in subscribed
                else entry
                for entry in listing.entries(b"LIST", lines)
            ]
            if not any(entry.spelling == INBOX for entry in listed):
                raise Refused("the server's list of folders lacks the inbox, so it cannot be whole")
            if listed != self._listed:
                self._listed, self.layout = listed, Layout(listed, self._prefixes, self._provider)
            return listing.statuses(lines)


def _ways_to_list(capabilities: frozenset[str], items: bytes) -> list[list[bytes]]:
    """The best first.

    SPECIAL-USE by itself promises its return option, and without that option a server need not say which
    folder is Trash (RFC 6154 section 2).
    """
    special_use = "SPECIAL-USE" in capabilities
    ways = []
    if "LIST-STATUS" in capabilities:
        ways.append([_LIST + b" RETURN (SUBSCRIBED%s STATUS %s)" % (b" SPECIAL-USE" * special_use, items)])
    if special_use:
        ways.append([_LSUB, _LIST + b" RETURN (SPECIAL-USE)"])
    if not (special_use and "LIST-EXTENDED" in capabilities):
        ways.append([_LSUB, _LIST])
    return ways
