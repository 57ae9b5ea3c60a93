"""Each kind of trouble gives one clear line in the log, and the daemon recovers with no help."""

import contextlib
import threading
import time
from pathlib import Path

import pytest
import time_machine
from structlog.testing import capture_logs

from mailsorter.imap import connection
from mailsorter.service import daemon as daemon_module
from mailsorter.service.daemon import Daemon
from mailsorter.service.worker import Worker
from tests.faults.bench import CHANGES, bench_on
from tests.support.daemon import DAY
from tests.support.dovecot import wait_until
from tests.support.namespaces import unshared
from tests.support.proxy import bye, cut, hang, say
from tests.support.user import mail

FILING = "UID (MOVE|COPY)"


@pytest.fixture
def bench(dovecot, tmp_path):
    with bench_on(dovecot, tmp_path) as bench:
        yield bench


class Watched:
    """The daemon's worker for the account, with the waits that it asks for skipped and noted."""

    def __init__(self, bench, logs):
        self.waits, self._logs = [], logs
        self.worker = Worker("home", bench.config, self._wake_in, lambda *_: None, False)

    def _wake_in(self, _worker, seconds):
        if seconds:
            self.waits.append(seconds)

    def poll(self, times=1):
        for _ in range(times):
            self.worker.forgive()
            self.worker.wake()

    def complaints(self):
        serious = [entry for entry in self._logs if entry["log_level"] in ("warning", "error")]
        return [f"{entry['event']}: {entry.get('reason')}" for entry in serious]

    def close(self):
        self.worker.ask_to_stop()
        self.worker.wait_for_stop(time.monotonic() + 3)


@contextlib.contextmanager
def watching(bench):
    with capture_logs() as logs, contextlib.closing(Watched(bench, logs)) as watched:
        yield watched


@pytest.mark.parametrize(
    ("fault", "words", "least_wait"),
    [
        (hang, "no answer for", 100),
        (cut, "connection was closed", 0.5),
        (bye("Server shutting down"), "Server shutting down", 0.5),
        (say("BAD Request is throttled. Suggested Backoff Time: 90000 milliseconds"), "pause", 89),
        (bye("[OVERQUOTA] Account exceeded command or bandwidth limits."), "pause", 299),
    ],
)
def test_a_server_that_hangs_throttles_or_says_bye(bench, monkeypatch, fault, words, least_wait):
    if fault is hang:
        monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    stored = bench.arrive()
    bench.proxy.on(FILING, before=fault, times=2)
    with watching(bench) as watched:
        watched.poll(3)
        [complaint] = watched.complaints()
    assert words in complaint
    assert len(watched.waits) == 2
    assert min(watched.waits) > least_wait
    assert watched.worker.problem == ""
    bench.assert_only_copy(stored, "Garden")


def test_a_copy_that_timed_out_and_finishes_late_is_not_made_again(dovecots, tmp_path, monkeypatch):
    with bench_on(dovecots(hide=("MOVE",)), tmp_path) as bench, watching(bench) as watched:
        monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
        stored, late = bench.arrive(), threading.Event()
        bench.proxy.on(FILING, before=lambda _: late.wait(30))
        watched.poll()
        watched.worker.wake()
        assert watched.waits[0] > 100
        late.set()
        wait_until(lambda: len(bench.user.find(stored.raw)) == 2)
        watched.poll()
        bench.assert_only_copy(stored, "Garden")
        assert len(bench.proxy.sent(FILING)) == 1


def test_a_mailbox_over_its_quota(dovecots, tmp_path):
    quota = "mail_plugins = quota\nplugin {\n quota = maildir\n quota_rule = *:messages=9\n}"
    with bench_on(dovecots(hide=("MOVE",), extra=quota), tmp_path) as bench, watching(bench) as watched:
        filler, stored = bench.user.deliver(mail(), "Trash"), bench.arrive()
        watched.poll(2)
        [complaint] = watched.complaints()
        assert "over its quota" in complaint
        bench.assert_only_copy(stored, "INBOX")
        bench.user.delete("Trash", filler)
        wait_until(lambda: watched.poll() or bench.user.where(stored.raw) == ["Garden"])
        bench.assert_only_copy(stored, "Garden")


def test_a_target_that_vanishes_is_never_made_again(bench):
    stored, other = bench.arrive("Garden"), bench.arrive("Bank")
    bench.proxy.on(f"{FILING}.*Garden", before=lambda _: bench.user.delete_folder("Garden"))
    with watching(bench) as watched:
        watched.poll(2)
        [complaint] = watched.complaints()
    assert "Garden" in complaint
    bench.assert_only_copy(stored, "INBOX")
    bench.assert_only_copy(other, "Bank")
    assert "Garden" not in bench.user.folders()


def test_a_folder_that_cannot_be_opened_stops_no_other(bench):
    bench.user.deliver(mail(), "Bank")
    stored = bench.arrive()
    bench.proxy.always('EXAMINE "Bank"', before=say("NO [NOPERM] Permission denied"))
    with watching(bench) as watched:
        watched.poll(2)
        [complaint] = watched.complaints()
    assert "Bank" in complaint
    bench.assert_only_copy(stored, "Garden")


def test_a_second_filer_that_moves_mail_back_starts_no_loop(bench):
    stored = bench.arrive()
    for _ in range(4):
        bench.poll()
        for folder, copy in bench.user.find(stored.raw):
            if folder != "INBOX":
                bench.user.move(folder, copy.uid, "INBOX")
        bench.restart()
    assert len(bench.proxy.sent(CHANGES)) == 1
    bench.assert_only_copy(stored, "INBOX")


def test_a_wrong_password_is_tried_a_few_times_a_day(bench, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("wrong")
    bench.configure(rules=[{"subject": "Hello", "folder": "Bank"}], password_file=str(secret))
    bench.proxy.commands.clear()
    with watching(bench) as watched:
        for _ in range(20):
            watched.worker.wake()
        assert len(bench.proxy.sent("AUTHENTICATE|LOGIN")) == 1
        watched.poll(8)
        assert watched.waits[0] > 14 * 60
        assert sum(watched.waits) > DAY
        [complaint] = watched.complaints()
        assert "Check the user name and the password" in complaint
        secret.write_text(bench.mailbox.password)
        bench.user.deliver(raw := mail())
        watched.poll()
    assert bench.user.where(raw) == ["Bank"]


@pytest.mark.parametrize("jump", [3 * DAY, -3 * DAY])
def test_a_clock_that_jumps_or_a_laptop_that_sleeps(bench, monkeypatch, jump):
    monkeypatch.setattr(daemon_module, "TICK_SECONDS", 0.05)
    config = bench.config.model_copy(update={"poll_seconds": 0.3})
    bench.proxy.always("IDLE", before=hang)  # as after a sleep: the connection is dead, and nobody says so
    daemon = Daemon(config, lambda: config, lambda *_: None)
    thread = threading.Thread(target=daemon.run)
    with capture_logs() as logs:
        thread.start()
        try:
            wait_until(lambda: bench.proxy.sent("IDLE"))
            with time_machine.travel(time.time() + jump):
                wait_until(lambda: len(bench.proxy.sent("IDLE")) > 1)
                stored = bench.arrive()
                wait_until(lambda: bench.user.where(stored.raw) == ["Garden"])
                assert sum("clock jumped" in entry["event"] for entry in logs) == 1
        finally:
            daemon.stop()
            thread.join()
    assert daemon.stopped_cleanly


def test_a_full_disk(bench, monkeypatch):
    """The daemon's state is on a real file system of 8 MB, which only it and this test can see."""
    state = bench.directory / "small"
    state.mkdir()
    bench.configure(
        rules=[{"subject": "Hello", "folder": "Bank"}], top={"state_dir": "small", "poll_seconds": 0.2}
    )
    prefix, argv = unshared("--mount", ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", state]), bench.argv
    monkeypatch.setattr(bench, "argv", lambda *arguments: prefix + argv(*arguments))
    with bench.daemon() as process:
        wait_until(lambda: bench.proxy.idling, 60)
        filler = Path(f"/proc/{process.pid}/root{state}/filler")

        def fill_the_disk(_exchange):
            with pytest.raises(OSError, match="No space"):
                filler.write_bytes(bytes(9 << 20))

        bench.proxy.on(FILING, before=fill_the_disk)
        bench.user.deliver(first := mail())
        wait_until(lambda: "full" in bench.log_path.read_text())
        bench.user.deliver(second := mail())
        polls = len(bench.proxy.sent("LIST"))
        wait_until(lambda: len(bench.proxy.sent("LIST")) > polls)
        assert bench.user.where(second) == ["INBOX"]
        filler.unlink()
        wait_until(lambda: bench.user.where(second) == ["Bank"])
    assert bench.user.where(first) == ["Bank"]
    log = bench.log_path.read_text()
    assert (log.count("disk is full"), log.count("Traceback")) == (1, 0)


def test_the_running_daemon_outlasts_one_trouble_after_another(bench):
    bench.configure(rules=[{"subject": "Hello", "folder": "Bank"}], top={"poll_seconds": 3600})
    bench.account.close()
    wait_until(lambda: not bench.proxy.connections)
    throttle = say("BAD Request is throttled. Suggested Backoff Time: 1000 milliseconds")
    with bench.daemon() as process:
        for fault in ({"after": cut}, {"before": bye("Restarting")}, {"before": throttle}):
            wait_until(lambda: bench.proxy.idling, 60)
            bench.proxy.on(FILING, **fault)
            bench.user.deliver(raw := mail())
            wait_until(lambda raw=raw: bench.user.where(raw) == ["Bank"])
        assert process.poll() is None
    assert "Traceback" not in bench.log_path.read_text()
