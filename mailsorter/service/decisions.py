"""Where a message should go, by the user's rules and then the sorter's advice, and if nowhere, why not."""

from dataclasses import dataclass

from mailsorter.config.schema import AccountConfig, Rule
from mailsorter.imap.types import FLAGGED
from mailsorter.learning.example import JUNK
from mailsorter.mail.message import Message
from mailsorter.service import ledger
from mailsorter.service.catalog import Catalog
from mailsorter.sorting.advice import Advice
from mailsorter.sorting.folders import Role, fold, matches, meant_by
from mailsorter.store.folders import KnownFolder
from mailsorter.store.messages import Tracked

BY_RULE = "one of your rules says so"


@dataclass(frozen=True, slots=True)
class Decision:
    target: KnownFolder | None
    """None if it stays."""
    held: str = ""


def rule_for(account: AccountConfig, message: Message) -> Rule | None:
    return next((rule for rule in account.rules if _applies(rule, message)), None)


def by_rule(rule: Rule, catalog: Catalog) -> Decision:
    if rule.folder is None:
        return Decision(None, "one of your rules says to leave it")
    targets = {
        folder.path: folder for folder in catalog.following() if folder.role in (Role.TARGET, Role.JUNK)
    }
    found = meant_by(rule.folder, targets)
    if len(found) == 1:
        return Decision(targets[found[0]])
    trouble = f"could be {' or '.join(found)}" if found else "is not a folder that mail can be filed to"
    return Decision(None, f"one of your rules names {rule.folder}, which {trouble}")


def by_advice(advice: Advice, message: Message, account: AccountConfig, catalog: Catalog) -> Decision:
    if not advice.sure or advice.best is None:
        return Decision(None, "; ".join(filter(None, [advice.held, message.problem])))
    if advice.best == JUNK and not account.file_junk:
        return Decision(None, "it looks like junk, and file_junk is off")
    target = catalog.folder_for(advice.best)
    if target is None:
        return Decision(None, f"there is no folder {advice.best}")
    if not target.subscribed:
        return Decision(None, f"you are not subscribed to {target.path}, so your mail client would hide it")
    return Decision(target)


def never_filed(item: Tracked, catalog: Catalog) -> str | None:
    """Why a message is not one for us to file, now or in a sweep."""
    standing = item.standing
    reasons = {
        "it is mailsorter's digest": standing.ours,
        "you wrote it": item.sent,
        "it was put back into the inbox, so it is never filed again": standing.put_back,
        "you had it forgotten": standing.forgotten,
        "it is marked as junk": standing.junk_keyword,
        "it is deleted": not ledger.placed_copies(item, catalog.known),
        "it is, or was, in one of your folders": not standing.may_be_filed,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def obstacle(item: Tracked, catalog: Catalog) -> str | None:
    """What keeps a message in the inbox, wherever it may belong."""
    copies = ledger.placed_copies(item, catalog.known)
    if len(copies) != 1:
        return "it is on the server more than once"
    return "it is flagged" if FLAGGED in copies[0].flags else None


def file_when(account: AccountConfig, folder: str | None) -> str:
    """Of the settings that cover a folder, the one with the longest name holds."""
    covering = [pattern for pattern in account.folders if folder and matches(pattern, folder)]
    return account.folders[max(covering, key=len)].file_when if covering else account.file_when


def _applies(rule: Rule, message: Message) -> bool:
    # Angle brackets mark where an address begins and ends, so a sender cannot put them into their name.
    name = fold(message.sender_name).replace("<", " ").replace(">", " ")
    conditions = (
        (rule.sender, f"{name} <{message.sender}>"),
        (rule.to, " ".join(f"<{address}>" for address in message.recipients)),
        (rule.subject, message.subject),
        (rule.list_id, f"<{message.list_id}>" if message.list_id else ""),
        (rule.body, message.text),
    )
    return all(fold(wanted) in fold(text) for wanted, text in conditions if wanted)
