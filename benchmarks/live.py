"""Runs the daemon on Dovecot through a corpus, in simulated time, beside a scripted owner.

    python -m benchmarks.live CORPUS            half is filed already; 1,000 more arrive; a careful owner
    python -m benchmarks.live CORPUS --human    all of it arrives; the owner is late, careless and changeable

CORPUS is a tree of .eml files whose times give the order of arrival. mailsorter is set up by `init` from a
real Thunderbird profile, and runs as a process of its own.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.installed import Installed
from benchmarks.owner import INBOX, Habits, Letter, Owner
from mailsorter.mail.parse import parse
from tests.support.daemon import DAY
from tests.support.dovecot import Dovecot

HUMAN = Habits(misses_mistakes=0.2, never_opens=0.2, deletes=0.1, archives=0.5)
RESTART_EVERY = 400


def letters_in(corpus: Path) -> list[Letter]:
    paths = sorted(corpus.rglob("*.eml"), key=lambda path: (path.stat().st_mtime, path.name))
    return [
        Letter(path.read_bytes(), int(path.stat().st_mtime), path.parent.relative_to(corpus).as_posix())
        for path in paths
    ]


class Simulation:
    def __init__(self, mailsorter: Installed, owner: Owner):
        self.mailsorter, self.owner = mailsorter, owner

    def wait_until(self, at: float) -> None:
        self.mailsorter.set_clock(max(at, self.mailsorter.now()))

    def poll(self) -> None:
        lines = self.mailsorter.poll()
        for folder, count in Counter(line["folder"] for line in lines if line["event"] == "filed").items():
            self.owner.notice_filing(folder, count)
        if any(line["event"].startswith("filing has stopped") for line in lines):
            self.mailsorter.ask("resume")
            self.poll()

    def deliver(self, letter: Letter) -> None:
        self.wait_until(letter.at)
        self.owner.receive(letter)
        self.poll()

    def careful(self, coming: list[Letter]) -> None:
        for letter in coming:
            self.deliver(letter)
            self.owner.go_through_the_mail()

    def human(self, coming: list[Letter]) -> None:
        next_look, total = coming[0].at, len(coming)
        for done, letter in enumerate(coming):
            if letter.at > next_look:
                self.wait_until(next_look)
                self.owner.go_through_the_mail()
                self.poll()
                next_look = letter.at + self.owner.chance.uniform(0.1, 1) * DAY
            if done == total // 3:
                busiest = self._busiest()
                self.owner.rename(busiest, f"{busiest} renamed", coming[done:])
            if done == total // 2:
                self._split(coming[done:])
            if done == 2 * total // 3:
                next_look = letter.at + 7 * DAY
            if done % RESTART_EVERY == 0:
                self.mailsorter.restart()
            self.deliver(letter)
        self.owner.go_through_the_mail()
        self.poll()
        self.wait_until(self.mailsorter.now() + 2 * DAY)
        self.poll()

    def _busiest(self) -> str:
        sizes = Counter(
            it.folder for it in self.owner.letters if it.folder == it.belongs not in (INBOX, "Junk")
        )
        return sizes.most_common(1)[0][0]

    def _split(self, coming: list[Letter]) -> None:
        """The busiest folder's commonest sender gets a folder of their own."""
        folder = self._busiest()
        senders = Counter(parse(it.raw).sender for it in self.owner.letters if it.folder == folder)
        [(sender, _)] = senders.most_common(1)
        self.owner.split(folder, f"{folder} split", lambda letter: parse(letter.raw).sender == sender, coming)


def share(part: list, whole: list) -> float | None:
    return round(100 * len(part) / len(whole), 1) if whole else None


def figures(arrived: list[Letter]) -> dict:
    filed = [it for it in arrived if it.filed_to]
    belonging = [it for it in arrived if it.belongs not in (INBOX, "Junk")]
    staying = [it for it in arrived if it.belongs == INBOX]
    return {
        "messages": len(arrived),
        "filed": len(filed),
        "filed, % of all": share(filed, arrived),
        "filed, % of the mail that belongs in a folder, Junk aside": share(
            [it for it in belonging if it.filed_to], belonging
        ),
        "right, % of those filed": share([it for it in filed if it.right], filed),
        "taken out, % of the inbox's own mail": share([it for it in staying if it.filed_to], staying),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--human", action="store_true")
    beside_python = Path(sys.executable).with_name("mailsorter")
    parser.add_argument("--program", type=Path, default=beside_python, help="an installed mailsorter")
    arguments = parser.parse_args()
    letters = letters_in(arguments.corpus)
    half = 0 if arguments.human else len(letters) // 2
    coming = letters if arguments.human else letters[half : half + 1000]
    with Dovecot() as server, server.mailbox() as mailbox, tempfile.TemporaryDirectory() as home:
        owner = Owner(mailbox.user, HUMAN if arguments.human else Habits())
        for letter in letters[:half]:
            owner.receive(letter, already_filed=True)
        mailsorter = Installed(arguments.program, Path(home))
        mailsorter.set_clock(coming[0].at - 60)
        # `evaluate` counts filings to Junk, and the whole replay is compared with it.
        mailsorter.set_up(mailbox, file_junk=arguments.human)
        simulation = Simulation(mailsorter, owner)
        try:
            mailsorter.restart()
            simulation.poll()
            (simulation.human if arguments.human else simulation.careful)(coming)
            [status] = mailsorter.ask("status")["accounts"].values()
        finally:
            mailsorter.stop()
        report = figures(coming) | {
            "lost, doubled, changed or marked": owner.discrepancies(),
            "status": {key: status[key] for key in ("filed", "confirmed", "corrected")},
            "warnings and errors": mailsorter.complaints,
        }
        if arguments.human:
            promise = mailsorter.ask("evaluate", str(arguments.corpus), "--delay", "24", "--unopened", "0.2")
            report["evaluate"] = {key: promise[key] for key in ("filed", "filed_right")}
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
