"""Times every command, page and API call beside the running daemon, on Dovecot with generated mail.

    python -m benchmarks.interfaces 1000 100000

A tenth of the mail lies unread in the inbox, and half of that has a folder. Each size is timed twice: on
loopback, and with 50 ms added to each round trip.
"""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, nullcontext
from pathlib import Path
from urllib.parse import quote, urlencode

from benchmarks.generated import Mailroom
from benchmarks.markdown_table import print_table
from benchmarks.size import FOLDERS, has_learned_all, wait_for
from mailsorter.demo.server import free_port
from mailsorter.mail.parse import parse
from tests.support.daemon import DAY, Rig
from tests.support.dovecot import Dovecot
from tests.support.proxy import Proxy

DELAY = 0.05
REPEATS = 9
FILTERS = 'version="9"\nname="A"\nenabled="yes"\naction="Move to folder"\n{}\n'.format(
    'actionValue="imap://me@host/Topic%20000"\ncondition="OR (from,contains,topic0.example)"'
)


class Stopwatch:
    def __init__(self, rig: Rig):
        self.rig, self.commands, self.requests = rig, {}, {}

    def command(self, name: str, *arguments: object, config: Path | None = None) -> str:
        """The name is also the start of the command line. A quick one is repeated if it can be."""
        argv = self.rig.argv(
            *(["--config", str(config)] if config else []), *name.split(), *map(str, arguments)
        )
        changes = name.split()[0] in ("init", "backup", "export") or "--yes" in name
        times = []
        while not times or (len(times) < 5 and times[0] < 2 and not changes):
            began = time.monotonic()
            done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            times.append(time.monotonic() - began)
            assert done.returncode == 0, (name, done.stdout, done.stderr)
        self.note(f"`{name}`", statistics.median(times))
        return done.stdout

    def note(self, name: str, seconds: float) -> None:
        self.commands[name] = f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}"
        print(name, self.commands[name], file=sys.stderr)

    def connect(self, url: str) -> None:
        self._headers = {"Authorization": f"Bearer {url.strip().rpartition('=')[2]}"}
        self._connection = http.client.HTTPConnection("127.0.0.1", self.rig.config.web.port)

    def ask(self, path: str, body: bytes | str | None = None) -> bytes:
        form = {"Content-Type": "application/x-www-form-urlencoded"} if body and "/api/" not in path else {}
        self._connection.request("POST" if body else "GET", path, body, self._headers | form)
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status in (200, 303), (path, answer)
        return answer

    def request(self, name: str, path: str, bodies: list | None = None) -> None:
        times = []
        for body in bodies or [None] * REPEATS:
            began = time.monotonic()
            self.ask(path, body)
            times.append(time.monotonic() - began)
        self.requests[name] = f"{1000 * statistics.median(times):.0f}"
        print(name, self.requests[name], file=sys.stderr)


def fill(box, count: int) -> Mailroom:
    room, strangers = Mailroom(FOLDERS), Mailroom(2 * FOLDERS, seed=2)
    room.fill(box, count - count // 10)
    box.user.uids("INBOX")
    for number in range(count // 10):
        at = time.time() - room.chance.uniform(10, 700) * DAY
        foreign = FOLDERS + room.chance.randrange(FOLDERS)
        raw = room.mail(room.any_folder(), at) if number % 2 else strangers.mail(foreign, at)
        room.drop(box, "", raw, at, read=False)
    box.user.uids("INBOX")
    return room


def time_dashboard(watch: Stopwatch, room: Mailroom) -> None:
    def api(path: str) -> dict:
        return json.loads(watch.ask(f"/api/accounts/home{path}"))

    largest = next(folder["id"] for folder in api("")["folders"] if folder["name"] == room.folders[0])
    filed = api("/history")["moves"]
    left = [mail["id"] for page in (1, 2) for mail in api(f"/review?page={page}")["messages"]]
    [(common, _)] = Counter(parse(room.mail(0, time.time())).text.split()).most_common(1)
    rare = quote(filed[0]["subject"].split()[0])
    for name, path in {
        "Overview": "",
        "Review": "/review",
        "History": "/history",
        "Message": f"/messages/{left[0]}",
        "Its text, from the server": f"/messages/{left[0]}/text",
        "Search, a rare word": f"/search?q={rare}",
        "Search, the commonest word": f"/search?q={common}",
        "Search, that in a folder": f"/search?q={common}&folder={largest}",
    }.items():
        watch.request(name, f"/accounts/home{path}")
        watch.request(f"API: {name}", f"/api/accounts/home{path}")
    watch.request("The largest folder", f"/accounts/home/folders/{largest}")
    watch.request("API: Accounts", "/api/accounts")
    watch.request(
        "API: Lookup", "/api/lookup", [mail.raw for mail in watch.rig.user.messages("INBOX", range(20))]
    )

    moves = [{"message": id_, "folder": largest} for id_ in left]
    watch.request(
        "Move", "/accounts/home/move", [urlencode({"move": f"{id_}:{largest}"}) for id_ in left[:5]]
    )
    watch.request("API: Move", "/api/accounts/home/move", [json.dumps({"moves": [m]}) for m in moves[5:10]])
    watch.request("API: Move 20", "/api/accounts/home/move", [json.dumps({"moves": moves[10:30]})])
    watch.request("Undo", "/accounts/home/undo", [urlencode({"move": move["id"]}) for move in filed[:5]])
    watch.request(
        "API: Undo", "/api/accounts/home/undo", [json.dumps({"moves": [m["id"]]}) for m in filed[5:10]]
    )


def time_everything(rig: Rig, room: Mailroom) -> Stopwatch:
    watch, scratch, box = Stopwatch(rig), rig.directory, rig.mailbox
    (scratch / "mail.eml").write_bytes(room.mail(1, time.time()))
    (scratch / "msgFilterRules.dat").write_text(FILTERS)
    server = [f"--{key.replace('_', '-')}={value}" for key, value in box.settings().items()]
    watch.command(
        "init",
        "me@example.org",
        *server,
        "--state-dir",
        scratch / "state",
        "--name=home",
        config=scratch / "init.toml",
    )
    began = time.monotonic()
    with rig.daemon():
        wait_for(lambda: rig.status().state == "filing")
        watch.note("`run`, until it files", time.monotonic() - began)
        wait_for(lambda: has_learned_all(rig.account.db))
        watch.note("`run`, until all is learned", time.monotonic() - began)
        watch.command("sweep --dry-run")
        watch.command("sweep --yes")
        wait_for(lambda: has_learned_all(rig.account.db))
        for name in ("--help", "status", "history", "pause", "resume", "service", "doctor"):
            watch.command(name)
        watch.command("add-on", scratch)
        watch.command("rules import --dry-run", scratch / "msgFilterRules.dat")
        watch.command("explain", scratch / "mail.eml")
        watch.connect(watch.command("web --url"))
        time_dashboard(watch, room)
        watch.command("undo --batch 1 --dry-run")
        watch.command("undo --batch 1 --yes")
        watch.command("backup", scratch / "backup.sqlite3")
        watch.command("export", scratch / "export.jsonl")
        watch.command("evaluate --account home")
        watch.command("retrain")
        watch.command("forget --yes --sender", "topic0.example")
    watch.command("run --once")
    watch.command("reset --yes")
    watch.command("restore", scratch / "backup.sqlite3")
    return watch


def measure(count: int, delay: float) -> Stopwatch:
    with Dovecot() as server, server.mailbox() as box, tempfile.TemporaryDirectory() as directory:
        room = fill(box, count)
        with (
            Proxy(box, delay=delay) if delay else nullcontext() as proxy,
            closing(Rig(proxy.mailbox if proxy else box, Path(directory))) as rig,
        ):
            rig.configure({"web": {"port": free_port()}})
            return time_everything(rig, room)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", type=int, nargs="+")
    runs = {
        f"{count:,}" + ", 50 ms away" * bool(delay): measure(count, delay)
        for count in parser.parse_args().counts
        for delay in (0, DELAY)
    }
    for unit, columns in {
        "Seconds": [watch.commands for watch in runs.values()],
        "Milliseconds": [watch.requests for watch in runs.values()],
    }.items():
        print_table([unit, *runs], ([name, *(column[name] for column in columns)] for name in columns[0]))
