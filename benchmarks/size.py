"""Times the daemon, as a process of its own, on Dovecot with generated mail in 200 folders. Linux only.

python -m benchmarks.size mailbox 100000   first start, filing beside imapfilter, rest, restart
python -m benchmarks.size growth 50000     memory over further deliveries to a mailbox of 10,000
python -m benchmarks.size accounts 100     memory with many accounts of 1,000 messages
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.generated import Mailroom
from mailsorter.service.status import account_status
from mailsorter.store import facts, folders
from mailsorter.store.database import Database, database_path
from tests.support import programs
from tests.support.daemon import Rig, write_config
from tests.support.dovecot import Dovecot, wait_until
from tests.support.proxy import Proxy

FOLDERS = 200
REST_SECONDS = 125


def report(what: str, value: float, unit: str) -> None:
    print(f"{what}: {value:,.{0 if value >= 100 else 3 if value < 1 else 1}f} {unit}", flush=True)


def megabytes(process: subprocess.Popen, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_seconds(process: subprocess.Popen) -> float:
    return time.clock_gettime(~process.pid << 3 | 2)  # what clock_getcpuclockid(3) gives


def wait_for(condition, seconds: float = 1800) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the daemon did not get there"
        time.sleep(0.25)


def has_learned_all(db: Database) -> bool:
    with db.read() as tx:
        account = facts.load(tx)
        behind = any(folder.unscanned for folder in folders.load(tx).values())
    return bool(account.model_summary) and not behind and account.old_mail_learned == account.old_mail_batches


def inbox_size(rig: Rig) -> int:
    return rig.user.client.folder_status("INBOX", ["MESSAGES"])[b"MESSAGES"]


def seconds_to_file(rig: Rig, room: Mailroom) -> float:
    rig.user.deliver(room.mail(0, time.time()))
    began = time.monotonic()
    while inbox_size(rig):
        assert time.monotonic() < began + 120, "a message was not filed"
        time.sleep(0.005)
    return time.monotonic() - began


def median_time_to_file(rig: Rig, room: Mailroom) -> float:
    times = []
    for _ in range(15):
        time.sleep(1.5)
        times.append(seconds_to_file(rig, room))
    return statistics.median(times)


@contextmanager
def imapfilter(rig: Rig, folder: str):
    box, script = rig.mailbox, rig.directory / "filter.lua"
    script.touch(0o600)
    script.write_text(
        f"options.starttls = false\nbox = IMAP {{server='{box.host}', port={box.port}, "
        f"username='{box.username}', password='{box.password}'}}\n"
        f"while true do box.INBOX:contain_from('topic0.example'):move_messages(box['{folder}']) "
        "box.INBOX:enter_idle() end\n"
    )
    command, home = [programs.require("imapfilter"), "-c", script], {"IMAPFILTER_HOME": str(rig.directory)}
    with subprocess.Popen(command, env=os.environ | home, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def filled(count: int):
    with (
        Dovecot() as server,
        server.mailbox() as box,
        tempfile.TemporaryDirectory() as directory,
        closing(Rig(box, Path(directory))) as rig,
    ):
        room = Mailroom(FOLDERS)
        room.fill(box, count)
        rig.user.uids("Drafts")  # STATUS of an open folder can be stale
        yield rig, room


def mailbox(count: int) -> None:
    with filled(count) as (rig, room):
        began, db = time.monotonic(), rig.account.db
        with rig.daemon() as daemon:
            wait_until(lambda: db.path.exists() and len(rig.status().folders) > 1 and rig.status().examples)
            seconds_to_file(rig, room)
            report("first start: first message filed after", time.monotonic() - began, "s")
            wait_for(lambda: has_learned_all(db))
            report("first start: finished after", time.monotonic() - began, "s")
            report("first start: processor time", cpu_seconds(daemon), "s")
            report("first start: peak memory", megabytes(daemon, "VmHWM"), "MB")
            report("database", db.path.stat().st_size / 2**20, "MB")
            report("arrival to filed, median", median_time_to_file(rig, room), "s")
            time.sleep(5)
            used = cpu_seconds(daemon)
            time.sleep(REST_SECONDS)
            report("at rest: processor", 100 * (cpu_seconds(daemon) - used) / REST_SECONDS, "% of a core")
            report("at rest: memory", megabytes(daemon), "MB")
        with rig.daemon() as daemon:
            report("restart: first message filed after", seconds_to_file(rig, room), "s")
        with imapfilter(rig, room.folders[0]):
            report("arrival to filed by imapfilter, median", median_time_to_file(rig, room), "s")
        with Proxy(rig.mailbox) as proxy:
            rig.configure(port=proxy.mailbox.port)
            rig.poll()
            trips = proxy.round_trips
            rig.account.poll()
            report("a quiet poll", proxy.round_trips - trips, "round trips")


def growth(count: int) -> None:
    """The mail is delivered into its folders, so that each message is also learned."""
    with filled(10_000) as (rig, room):
        rig.configure({"poll_seconds": 2})
        with rig.daemon() as daemon:
            wait_for(lambda: rig.account.db.path.exists() and has_learned_all(rig.account.db))
            report("memory at 10,000", megabytes(daemon), "MB")
            for total in range(20_000, 10_001 + count, 10_000):
                used = cpu_seconds(daemon)
                for _ in range(10_000):
                    folder = room.any_folder()
                    room.drop(rig.mailbox, room.folders[folder], room.mail(folder, time.time()), time.time())
                wait_for(lambda total=total: rig.status().examples >= total)
                seconds_to_file(rig, room)
                report(f"memory at {total:,}", megabytes(daemon), "MB")
                report("  processor time for each message", (cpu_seconds(daemon) - used) / 10, "ms")


def accounts(count: int) -> None:
    """They all read one mailbox, which makes no difference to the daemon."""
    with (
        Dovecot(extra="mail_max_userip_connections = 1000") as server,
        server.mailbox() as box,
        tempfile.TemporaryDirectory() as directory,
        closing(Rig(box, Path(directory))) as rig,
    ):
        Mailroom(20).fill(box, 1000)
        names = [f"account{number}" for number in range(count)]
        write_config(rig.config_path, dict.fromkeys(names, box.settings()))
        began = time.monotonic()
        with rig.daemon() as daemon:
            for name in names:
                with closing(Database(database_path(rig.config.state_dir, name))) as db:
                    wait_for(lambda db=db: account_status(db).state == "filing" and has_learned_all(db))
            report("all have learned after", time.monotonic() - began, "s")
            report("peak memory", megabytes(daemon, "VmHWM"), "MB")
            report("memory", megabytes(daemon), "MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["mailbox", "growth", "accounts"])
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    {"mailbox": mailbox, "growth": growth, "accounts": accounts}[arguments.what](arguments.count)
