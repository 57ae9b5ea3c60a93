"""The daily list of what was filed, which is put into the inbox."""

import re
import time
from collections import defaultdict
from datetime import datetime, timedelta
from datetime import time as time_of_day
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid

import structlog

from mailsorter.config.schema import AccountConfig
from mailsorter.imap.types import FolderChanged, Refused
from mailsorter.learning.example import STAYS
from mailsorter.mail.message import Message
from mailsorter.mail.parse import parse
from mailsorter.service.ledger import DIGEST_SENDER
from mailsorter.service.mover import Mover
from mailsorter.sorting.events import Standing
from mailsorter.sorting.timing import DAY
from mailsorter.store import contents, control, facts, messages, reports
from mailsorter.store.journal import UNASKED
from mailsorter.store.messages import Tracked
from mailsorter.store.reports import HistoryEntry

log = structlog.get_logger()

MOST_LISTED = 200
"""In each of the two parts, unread and read."""


def deliver_if_due(mover: Mover, account: AccountConfig) -> None:
    """One attempt a day, noted before it is made. What a lost digest held goes into the next."""
    if account.digest_at is None or (inbox := mover.catalog.folder_for(STAYS)) is None:
        return
    now = time.time()
    with mover.db.read() as tx:
        previous = facts.load(tx).last_digest
        if previous >= _latest(account.digest_at, now):
            return
        since = control.last_digest_seen(tx) or (previous or now) - DAY
        filed = list(filter(_is_news, reports.history(tx, reports.HistoryFilter(since=since), None)))
    raw = compose(filed, account.username, now) if filed else None
    with mover.db.write() as tx:
        facts.update(tx, last_digest=now)
        if raw:
            identity, ours = parse(raw).identity, Standing(ours=True)
            item = Tracked(messages.next_id(tx), identity, now, now, len(raw), standing=ours)
            messages.save(tx, [item])
            contents.save(tx, {item.id: Message(identity, DIGEST_SENDER)})
    if raw:
        try:
            mover.session.append(mover.catalog.listed[inbox.id], raw)
            log.info("put the digest into the inbox", filings=len(filed))
        except FolderChanged:
            raise
        except Refused as error:
            log.warning("the server refused the digest: the next one covers today too", reason=str(error))


def compose(filed: list[HistoryEntry], username: str, now: float) -> bytes:
    """Text from mail and folder names goes into the plain-text body alone."""
    unread = [entry for entry in filed if entry.unread]
    read = [entry for entry in filed if not entry.unread]
    digest = EmailMessage(SMTP)
    digest["From"] = f"mailsorter <{DIGEST_SENDER}>"
    if re.fullmatch(r"[\w+-]+(\.[\w+-]+)*@[\w-]+(\.[\w-]+)+", username, re.ASCII):
        digest["To"] = username
    digest["Subject"] = f"mailsorter filed {len(filed):,}, of which {len(unread):,} unread"
    digest["Date"] = formatdate(now, localtime=True)
    digest["Message-ID"] = make_msgid(domain=DIGEST_SENDER.partition("@")[2])
    digest["Auto-Submitted"] = "auto-generated"
    ending = "If one is in the wrong place, move it: that is how mailsorter learns."
    text = "\n".join([*_part("Unread", unread), *_part("Read", read), ending])
    digest.set_content(text, cte="quoted-printable")
    return digest.as_bytes()


def _part(title: str, entries: list[HistoryEntry]) -> list[str]:
    by_folder = defaultdict(list)
    for entry in entries:
        by_folder[entry.folder].append(entry)
    lines = [title.upper(), ""] if entries else []
    # One busy list must not push the other folders out.
    each = max(1, MOST_LISTED // max(1, len(by_folder)))
    for folder, group in sorted(by_folder.items(), key=lambda pair: pair[0].casefold()):
        lines.append(f"{_one_line(folder)} ({len(group):,})")
        lines += [f"  {_one_line(entry.sender)}: {_one_line(entry.subject)}" for entry in group[:each]]
        lines += [f"  and {len(group) - each:,} more", ""] if len(group) > each else [""]
    return lines


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text[:120])


def _is_news(entry: HistoryEntry) -> bool:
    return entry.kind in UNASKED and entry.stands


def _latest(daily: time_of_day, now: float) -> float:
    """The last time that the clock showed this."""
    today = datetime.fromtimestamp(now, daily.tzinfo).date()
    times = (datetime.combine(today - timedelta(days), daily).timestamp() for days in (0, 1))
    return next(at for at in times if at <= now)
