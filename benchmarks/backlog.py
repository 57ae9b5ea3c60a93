"""Leaves part of a real mailbox in the inbox on Dovecot, and scores what `mailsorter sweep` would file.

python -m benchmarks.backlog CORPORA/beck-s CORPORA/home
"""

import argparse
import json
import random
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.live import letters_in
from benchmarks.markdown_table import percent, print_table
from benchmarks.owner import INBOX
from mailsorter.mail.parse import parse
from mailsorter.store import messages
from tests.support.daemon import Rig
from tests.support.dovecot import Dovecot
from tests.support.user import SEEN

LEFT = 0.3


def measure(corpus: Path) -> list[str]:
    chance, belongs = random.Random(1), {}
    with (
        Dovecot() as server,
        server.mailbox() as box,
        tempfile.TemporaryDirectory() as directory,
        closing(Rig(box, Path(directory))) as rig,
    ):
        letters = letters_in(corpus)
        box.user.create(*{letter.belongs for letter in letters}.difference(box.user.folders()))
        for letter in letters:
            left = letter.belongs == INBOX or (letter.belongs != "Junk" and chance.random() < LEFT)
            box.user.deliver(letter.raw, INBOX if left else letter.belongs, flags=[SEEN], arrived=letter.at)
            if left:
                belongs[parse(letter.raw).identity] = letter.belongs
        moves = json.loads(rig.command("sweep", "--dry-run", "--json", check=True).stdout)["moves"]
        with rig.account.db.read() as tx:
            filed = {item.id: item.identity for item in messages.by_id(tx, (m["message_id"] for m in moves))}
    right = sum(belongs[filed[move["message_id"]]] == move["folder"] for move in moves)
    return [
        corpus.name,
        f"{len(belongs):,}",
        percent(len(moves) / len(belongs)),
        percent(right / len(moves) if moves else None),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="+")
    headings = ["Mailbox", "In the inbox", "Filed, %", "Right of filed, %"]
    print_table(headings, map(measure, parser.parse_args().corpora))
