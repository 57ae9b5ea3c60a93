"""Files the mail that already lay in the inbox, when the user asks for it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from mailsorter.config.schema import AccountConfig
from mailsorter.mail.message import Message
from mailsorter.service import actions, decisions, ledger
from mailsorter.service.account import Account
from mailsorter.service.actions import Result
from mailsorter.service.catalog import Catalog
from mailsorter.service.history import folder_meant
from mailsorter.service.mover import Mover
from mailsorter.sorting.folders import Role
from mailsorter.sorting.timing import filing_time
from mailsorter.store import contents, control, facts, messages
from mailsorter.store.journal import Kind, Move
from mailsorter.store.messages import Tracked

if TYPE_CHECKING:
    from mailsorter.service.backlog import Backlog


@dataclass(frozen=True, slots=True)
class Proposal:
    message_id: int
    identity: str
    folder_id: int
    folder: str
    sender: str
    subject: str
    confidence: float | None
    """None where a rule decides."""


@dataclass(frozen=True, slots=True)
class Plan:
    proposals: list[Proposal]
    staying: dict[str, int]
    """How many messages stay, by reason."""


@dataclass(frozen=True, slots=True)
class Scope:
    folder: str | None = None
    """Only the mail that would go here."""
    before: float | None = None
    unread: bool = False
    """Also the mail that `file_when` would hold until it is read."""


def plan(account: Account, scope: Scope) -> Plan:
    """Moves nothing, and holds the account's turn only while it reads from the server."""
    catalog = account.fetch_old_mail()
    following = catalog.following()
    if scope.folder:
        paths = [folder.path for folder in following if folder.label]
        scope = replace(scope, folder=folder_meant(scope.folder, paths))
    with account.db.read() as tx:
        dates = control.lying_in(tx, [folder.id for folder in following if folder.role is Role.INBOX])

    @cache
    def backlog() -> "Backlog":
        from mailsorter.service.backlog import Backlog  # slow to import, and rules may settle everything

        return Backlog(account, dates)

    ids = list(dates)
    proposals, staying = list[Proposal](), Counter[str]()
    for chunk in messages.chunks(ids):
        account.progress("Ranking", len(proposals) + staying.total(), len(ids))
        with account.db.read() as tx:
            items = {item.id: item for item in messages.by_id(tx, chunk)}
            mail = contents.load(tx, chunk)
        for id_ in filter(items.__contains__, chunk):
            outcome = _why_not(items[id_], catalog) or _propose(
                items[id_], mail[id_], account.settings, catalog, scope, backlog
            )
            if isinstance(outcome, str):
                staying[outcome] += 1
            else:
                proposals.append(outcome)
    account.progress("Ranking", len(ids), len(ids))
    return Plan(proposals, dict(staying))


def carry_out(account: Account, proposals: list[Proposal]) -> tuple[int | None, list[Result]]:
    """The batch's number, if anything was moved, and what became of each message."""
    batch = None

    def prepare(mover: Mover, chunk: list[Proposal]) -> dict[int, Move | str]:
        nonlocal batch
        with mover.db.read() as tx:
            if batch is None or not control.has_batch(tx, batch):
                batch = control.next_batch(tx)
            items = {item.id: item for item in messages.by_id(tx, [one.message_id for one in chunk])}
        return {one.message_id: _move(mover, items.get(one.message_id), one, batch) for one in chunk}

    # Oldest first, so that each folder's order of receipt is kept.
    ordered = sorted(proposals, key=lambda proposal: proposal.folder_id)[::-1]
    results = actions.in_turns(account, "Filing", ordered, prepare)
    if all(result.skipped for result in results):
        return None, results
    # The daemon's record still counts this mail as belonging in the inbox. A rebuild mends that.
    with account.turn(), account.db.write() as tx:
        facts.update(tx, old_mail_batches=facts.load(tx).old_mail_batches + 1)
    return batch, results


def _move(mover: Mover, item: Tracked | None, proposal: Proposal, batch: int) -> Move | str:
    catalog = mover.catalog
    if item is None or item.identity != proposal.identity:
        return "the account was reset meanwhile"
    if why := _why_not(item, catalog):
        return why
    if proposal.folder_id not in catalog.listed or catalog.known[proposal.folder_id].path != proposal.folder:
        return "its folder is gone or renamed"
    (copy,) = ledger.placed_copies(item, catalog.known)
    reason = decisions.BY_RULE if proposal.confidence is None else "you had the inbox swept"
    target = catalog.known[proposal.folder_id]
    return mover.plan(
        item, copy, target, Kind.SWEEP, confidence=proposal.confidence, reasons=[reason], batch=batch
    )


def _why_not(item: Tracked, catalog: Catalog) -> str | None:
    if item.waiting:
        return "it is new, and left to the daemon"
    return decisions.never_filed(item, catalog) or decisions.obstacle(item, catalog)


def _propose(
    item: Tracked,
    message: Message,
    account: AccountConfig,
    catalog: Catalog,
    scope: Scope,
    backlog: Callable[[], "Backlog"],
) -> Proposal | str:
    if scope.before is not None and item.dated >= scope.before:
        return "it is too recent"
    confidence = None
    if rule := decisions.rule_for(account, message):
        decision = decisions.by_rule(rule, catalog)
    else:
        advice = backlog().advise(item.id, message)
        decision, confidence = decisions.by_advice(advice, message, account, catalog), advice.confidence
    target = decision.target
    if target is None:
        return decision.held
    if scope.folder and target.path != scope.folder:
        return "it would go to another folder"
    file_when = decisions.file_when(account, target.path)
    at = filing_time(file_when, automated=message.automated, arrived=0, read_at=item.standing.read_at)
    if at is None and not scope.unread:
        return "you have not read it (--unread files it too)"
    return Proposal(
        item.id, item.identity, target.id, target.path, message.sender, message.subject, confidence
    )
