"""Gives the demo a past: a mailbox that was filed by hand, then weeks of the daemon's own work on it."""

import time
from contextlib import closing

import time_machine

from mailsorter.config.schema import Config
from mailsorter.demo.letters import Writer
from mailsorter.demo.owner import Owner
from mailsorter.demo.sources import EVERYDAY, FAMILY, FRIENDS, SENT, WORK
from mailsorter.service.account import Account
from mailsorter.service.progress import Progress
from mailsorter.sorting.timing import DAY, HOUR, WEEK

WEEKS_BY_HAND = 8
_ANSWERED = {WORK.folder, FAMILY.folder, FRIENDS.folder}


def fill_mailbox(owner: Owner, writer: Writer, until: float) -> None:
    folders = {source.folder for source in EVERYDAY} - {FRIENDS.folder}
    for folder in sorted({*folders, "Lists", SENT, "Trash"}):
        owner.create(folder)
    for letter in writer.between(until - WEEKS_BY_HAND * WEEK, until - HOUR):
        owner.receive(letter, letter.folder, read=True)
        if letter.folder in _ANSWERED and writer.random.random() < 0.2:
            owner.receive(writer.reply_to(letter, letter.arrived + HOUR / 2), SENT, read=True)


def live_through(owner: Owner, writer: Writer, config: Config, days: int, progress: Progress) -> None:
    """Only this process's clock is simulated. Each day mail comes, and the owner reads and tidies it."""
    [name] = config.accounts
    start = time.time() - days * DAY
    with time_machine.travel(start) as clock, closing(Account(name, config)) as account:
        account.run_once()
        for day in range(days):
            progress("Living through the past weeks", day, days)
            morning = start + day * DAY
            letters = {letter.raw: letter for letter in writer.between(morning, morning + 20 * HOUR)}
            for letter in letters.values():
                owner.receive(letter)
            clock.move_to(morning + 20 * HOUR)
            account.run_once()
            for copy in owner.copies(unread_only=True):
                # Someone may already have connected a mail client of their own.
                if copy.raw in letters:
                    owner.read(copy)
                    if copy.folder != letters[copy.raw].folder:
                        owner.move(copy, letters[copy.raw].folder)
        progress("Living through the past weeks", days, days)
        account.run_once()
