"""Reads labelled mail from a configured account, over a connection that can change nothing."""

from contextlib import closing

from mailsorter.batches import batched
from mailsorter.config.schema import Config
from mailsorter.evaluation.cases import Found, Mailbox, Progress, gather
from mailsorter.imap.session import Session
from mailsorter.imap.types import DELETED, OWN, SEEN
from mailsorter.mail.parse import parse
from mailsorter.service.catalog import role_in
from mailsorter.service.decisions import rule_for
from mailsorter.sorting.folders import Role
from mailsorter.store import exports
from mailsorter.store.database import Database, database_path

NEWEST_OF_A_FOLDER = 10_000
_READ = (Role.INBOX, Role.TARGET, Role.JUNK, Role.SENT)


def read_account(config: Config, name: str, progress: Progress) -> Mailbox:
    account, by_server = config.accounts[name], _filed_by_server_rules(config, name)
    found, notes, unread = [], [], 0
    with Session.open(name, account, config.state_dir, read_only=True) as session:
        for folder in session.folders(lambda folder: role_in(account, folder) in _READ):
            role = role_in(account, folder)
            uids = session.listed_uids(folder) if role in _READ and folder.status else []
            if len(uids) > NEWEST_OF_A_FOLDER:
                notes.append(f"Only the newest {NEWEST_OF_A_FOLDER:,} messages of {folder.path} were read.")
            for chunk in batched(uids[-NEWEST_OF_A_FOLDER:], 200):
                for item in session.fetch(folder, chunk):
                    if role is Role.INBOX and SEEN not in item.flags:
                        unread += 1
                    elif item.raw and DELETED not in item.flags:
                        message, source = parse(item.raw, item.size), f"{folder.path}#{item.uid}"
                        by_rule = message.identity in by_server or rule_for(account, message) is not None
                        path, kind = (
                            ("your own mail", Role.SENT) if OWN in item.flags else (folder.path, role)
                        )
                        found.append(Found(source, path, kind, item.arrived, message, by_rule=by_rule))
                progress(len(chunk))
    if unread:
        notes.append(
            f"Not counted, since you have yet to say where it belongs: {unread:,} unread in the inbox."
        )
    return gather(found, notes)


def _filed_by_server_rules(config: Config, name: str) -> set[str]:
    path = database_path(config.state_dir, name)
    if not path.exists():
        return set()
    with closing(Database(path)) as db, db.read() as tx:
        return exports.filed_by_server_rules(tx)
