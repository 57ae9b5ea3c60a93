"""How the account's own past would have been sorted, before anything is moved."""

from contextlib import closing
from dataclasses import replace

from mailsorter.config.schema import Config
from mailsorter.evaluation.cases import Case, Mailbox
from mailsorter.evaluation.replay import User, replay
from mailsorter.evaluation.report import Scores, score, summarise
from mailsorter.learning.example import JUNK, STAYS, Lesson
from mailsorter.service.account import Account
from mailsorter.service.observer import SAMPLE
from mailsorter.service.progress import Progress
from mailsorter.service.teaching import LEAST_OF_EACH_FOLDER
from mailsorter.sorting.sorter import Sorter
from mailsorter.store import contents, model

INBOX = "INBOX"


def preview(config: Config, name: str, progress: Progress) -> tuple[dict[str, Scores], Scores]:
    """The scores of each folder, and of all mail that belongs in one. The daemon keeps what is fetched."""
    with closing(Account(name, config, dry_run=True, progress=progress)) as account:
        account.preview()
        with account.db.read() as tx:
            examples = model.newest_examples(tx, SAMPLE, LEAST_OF_EACH_FOLDER)
            mail = contents.load(tx, {example.message_id for example in examples})
    cases = [
        Case(mail[example.message_id], example.label, example.arrived)
        for example in sorted(examples, key=lambda example: (example.arrived, example.identity))
        if example.lesson is not Lesson.NOT_JUNK
    ]
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        progress("Replaying your mail", done, len(cases))

    mailbox = Mailbox(cases, {STAYS: INBOX})
    run = replay(mailbox, Sorter(account.settings.sorter_settings), User(), advance)
    # A new account has `file_junk` off.
    predictions = [
        replace(p, advice=replace(p.advice, sure=False)) if p.advice.best == JUNK else p
        for p in run.predictions
        if p.case.label != JUNK
    ]
    return summarise(predictions, mailbox).folders, score([p for p in predictions if p.case.label != STAYS])
