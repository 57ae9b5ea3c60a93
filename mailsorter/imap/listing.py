"""From what LIST says to folders with paths and roles. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from imapclient import imap_utf7

from mailsorter.imap.replies import UNQUOTABLE, Line, of_kind, pairs
from mailsorter.imap.types import Folder, Status
from mailsorter.sorting.folders import Role, fold, role_below, role_by_name

INBOX = b"INBOX"

# RFC 6154 and 8457, and Gmail's older spellings. The first that a folder has decides.
_SPECIAL_USE = {
    b"\\trash": Role.TRASH,
    b"\\junk": Role.JUNK,
    b"\\spam": Role.JUNK,
    b"\\sent": Role.SENT,
    b"\\drafts": Role.IGNORED,
    b"\\all": Role.IGNORED,
    b"\\allmail": Role.IGNORED,
    b"\\flagged": Role.IGNORED,
    b"\\starred": Role.IGNORED,
    b"\\important": Role.IGNORED,
    b"\\snoozed": Role.IGNORED,
    b"\\scheduled": Role.IGNORED,
    b"\\memos": Role.IGNORED,
    b"\\archive": Role.ARCHIVE,
}
_ALL_MAIL = frozenset({b"\\all", b"\\allmail"})
_UNSELECTABLE = frozenset({b"\\noselect", b"\\nonexistent"})
_EXCHANGE_NOT_MAIL = (
    "calendar|contacts|tasks|journal|conversation history|sync issues|rss feeds|rss subscriptions|"
    "suggested contacts|kalender|kontakte|aufgaben|synchronisierungsprobleme|verlauf der unterhaltung|"
    "calendrier|tâches|problèmes de synchronisation|historique des conversations|calendario|contactos|"
    "tareas|diario|problemas de sincronización|historial de conversaciones|contatti|attività|calendário|"
    "contatos|tarefas|agenda|contactpersonen|taken|logboek|календарь|контакты|задачи|予定表|連絡先|タスク|"
    "日历|联系人|任务"
)


class Provider(Enum):
    GMAIL = auto()
    EXCHANGE = auto()
    PROTON = auto()
    OTHER = auto()

    @classmethod
    def of(cls, greeting: str, capabilities: frozenset[str]) -> "Provider":
        if "X-GM-EXT-1" in capabilities:
            return cls.GMAIL
        if "Microsoft Exchange" in greeting:
            return cls.EXCHANGE
        return cls.PROTON if "proton" in greeting.lower() else cls.OTHER


_NOT_FOLDERS = {
    Provider.GMAIL: {"[gmail]", "[google mail]"},
    Provider.EXCHANGE: {fold(name) for name in _EXCHANGE_NOT_MAIL.split("|")},
    Provider.PROTON: {"labels", "starred"},
    Provider.OTHER: set(),
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One LIST or LSUB response."""

    spelling: bytes
    separator: str
    attributes: frozenset[bytes]


def _spelling(name: bytes) -> bytes:
    """Only INBOX is the same in any case (RFC 9051 section 5.1)."""
    return INBOX if name.upper() == INBOX else bytes(name)


def decoded(spelling: bytes) -> str:
    """Names should be in modified UTF-7. One that is not is shown as it is, so that no two become one."""
    try:
        name: str = imap_utf7.decode(spelling)
        if imap_utf7.encode(name) == spelling:
            return name
    except UnicodeError:
        pass
    return spelling.decode(errors="backslashreplace")


def entries(kind: bytes, lines: Sequence[Line]) -> list[Entry]:
    """Without names that hold a line break, which only a literal could send back."""
    return [
        Entry(_spelling(name), (separator or b"").decode(), frozenset(map(bytes.lower, attributes)))
        for attributes, separator, name, *_ in of_kind(kind, lines)
        if not UNQUOTABLE.search(name)
    ]


def statuses(lines: Sequence[Line]) -> dict[bytes, Status]:
    found = {}
    for *name, items in of_kind(b"STATUS", lines):  # Exchange may leave a name with spaces unquoted
        counts = pairs(items)
        if all(key in counts for key in (b"UIDVALIDITY", b"UIDNEXT", b"MESSAGES")):
            found[_spelling(b" ".join(name))] = Status(
                uidvalidity=int(counts[b"UIDVALIDITY"]),
                uidnext=int(counts[b"UIDNEXT"]),
                messages=int(counts[b"MESSAGES"]),
                unseen=int(counts.get(b"UNSEEN", 0)),
                modseq=int(counts.get(b"HIGHESTMODSEQ", 0))
                or None,  # 0: none are kept (RFC 7162 section 3.1.7)
            )
    return found


def namespaces(lines: Sequence[Line]) -> dict[str, bool]:
    """Each prefix, and whether it holds the user's own folders (RFC 2342)."""
    own: dict[str, bool] = {}
    groups: list[Any]
    for groups in of_kind(b"NAMESPACE", lines):
        for index, group in enumerate(groups):
            for prefix, *_ in group or ():
                name = decoded(prefix)
                own.setdefault(name, index == 0 and not name.lower().startswith("virtual"))
    return own


class Layout:
    """The selectable folders of one listing."""

    def __init__(self, listed: Sequence[Entry], prefixes: Mapping[str, bool], provider: Provider) -> None:
        self._prefixes = prefixes
        self._provider = provider
        self._main_prefix = next((prefix for prefix, own in prefixes.items() if own), "")
        self._entries: dict[str, Entry] = {}
        for entry in {entry.spelling: entry for entry in listed}.values():
            name = decoded(entry.spelling)
            while name in self._entries:
                name += "'"
            self._entries[name] = entry
        self.folders = self._folders()

    def spelling(self, name: str) -> bytes:
        entry = self._entries.get(name)
        return entry.spelling if entry else bytes(imap_utf7.encode(name))

    def is_all_mail(self, name: str) -> bool:
        entry = self._entries.get(name)
        return self._provider is Provider.GMAIL and entry is not None and bool(entry.attributes & _ALL_MAIL)

    def _folders(self) -> list[Folder]:
        folders, paths = [], set()
        for name, entry in sorted(self._entries.items(), key=lambda item: (item[0] != "INBOX", item[0])):
            if entry.attributes & _UNSELECTABLE or not name:
                continue
            # A "/" inside one part becomes a division slash.
            path = "/".join(part.replace("/", "\u2215") for part in self._parts(name))
            while path in paths:
                path += "'"
            paths.add(path)
            subscribed = name == "INBOX" or b"\\subscribed" in entry.attributes
            folders.append(Folder(name, path, self._role(name), subscribed, None))
        # Servers subscribe to Sent and the like by themselves, so those say nothing about the user's habit.
        if any(folder.subscribed for folder in folders if folder.role is Role.TARGET):
            return folders
        return [replace(folder, subscribed=True) for folder in folders]

    def _parts(self, name: str) -> list[str]:
        separator = self._entries[name].separator
        own_name = name.removeprefix(self._main_prefix) or name
        return own_name.split(separator) if separator else [own_name]

    def _role(self, name: str) -> Role:
        if name == "INBOX":
            return Role.INBOX
        separator = self._entries[name].separator
        inside = [prefix for prefix in self._prefixes if (name + separator).startswith(prefix)]
        if inside and not self._prefixes[max(inside, key=len)]:
            return Role.IGNORED
        if self.is_all_mail(name):
            return Role.ARCHIVE
        holder = name
        while holder:
            attributes = self._entries[holder].attributes if holder in self._entries else frozenset()
            for attribute, role in _SPECIAL_USE.items():
                if attribute in attributes:
                    return role if holder == name else role_below(role)
            holder = holder.rpartition(separator)[0] if separator else ""
        parts = self._parts(name)
        if fold(parts[0]) in _NOT_FOLDERS[self._provider]:
            return Role.IGNORED
        if self._provider is Provider.GMAIL and parts[0] == "[Imap]":
            parts = parts[1:] or parts
        role = role_by_name(parts)
        return Role.TARGET if role is Role.INBOX else role
