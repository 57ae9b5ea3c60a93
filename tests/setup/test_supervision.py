"""The daemon as systemd and Prometheus see it, with a real notify socket and real signals."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mailsorter.demo.server import HOST, free_port
from mailsorter.service import worker
from mailsorter.service.account import Account
from mailsorter.service.daemon import Daemon
from tests.support.daemon import about, fill, write_config
from tests.support.dovecot import wait_until


@pytest.fixture
def manager(monkeypatch):
    """Yields a function that waits for the next message with this assignment."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as end,
    ):
        end.bind(f"{folder}/notify")
        monkeypatch.setenv("NOTIFY_SOCKET", f"{folder}/notify")
        monkeypatch.setenv("WATCHDOG_USEC", "600000")
        monkeypatch.delenv("WATCHDOG_PID", raising=False)

        def hear(assignment, *, without=None):
            deadline = time.monotonic() + 60
            while True:
                end.settimeout(max(0.001, deadline - time.monotonic()))
                assert time.monotonic() < deadline, f"{assignment} did not come"
                lines = end.recv(4096).decode().split("\n")
                if assignment in lines and without not in lines:
                    return

        yield hear


def get(port, path, **headers):
    connection = HTTPConnection(HOST, port, timeout=30)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def stops_in_time(process, manager):
    process.terminate()
    started = time.monotonic()
    manager("STOPPING=1")
    return process.wait(30) == 0 and time.monotonic() - started < 5


@contextmanager
def silent_server():
    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(60)
        yield listener


def test_ready_watchdog_reload_and_stop(dovecot_rig, manager):
    rig, user = dovecot_rig, dovecot_rig.user
    fill(user, "Garden", "Bank")
    rig.configure(top={"poll_seconds": 0.2})
    rig.poll()

    def goes_to(folder):
        user.deliver(raw := about("Garden"))
        wait_until(lambda: user.where(raw) == [folder], 60)

    with rig.daemon() as process:
        for assignment in ("READY=1", "WATCHDOG=1", "WATCHDOG=1", "STATUS=1 of 1 accounts working"):
            manager(assignment)
        rig.config_path.write_text("[accounts.home\n")
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: "the old one keeps running" in rig.log_path.read_text())
        goes_to("Garden")
        rig.configure(top={"poll_seconds": 0.2}, rules=[{"sender": "seeds", "folder": "Bank"}])
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: "config reloaded" in rig.log_path.read_text())
        goes_to("Bank")
        assert stops_in_time(process, manager)


def test_it_stops_in_time_while_a_server_says_nothing(dovecot_rig, manager):
    with silent_server() as listener:
        dovecot_rig.configure(port=listener.getsockname()[1])
        with dovecot_rig.daemon() as process, listener.accept()[0]:
            manager("READY=1")
            assert stops_in_time(process, manager)


def test_the_watchdog_goes_unfed_only_while_a_poll_hangs(dovecot_rig, manager, monkeypatch):
    released, status = threading.Event(), "STATUS=1 of 1 accounts working"
    monkeypatch.setattr(worker, "STUCK_AFTER", 0.5)
    monkeypatch.setattr(Account, "poll", lambda _: released.wait(60))
    daemon = Daemon(dovecot_rig.config, lambda: dovecot_rig.config, lambda *_: None)
    thread = threading.Thread(target=daemon.run)
    thread.start()
    try:
        manager(status, without="WATCHDOG=1")
        released.set()
        manager("WATCHDOG=1")
    finally:
        released.set()
        daemon.stop()
        thread.join()


def test_metrics_and_health(dovecot_rig, manager):
    rig, port = dovecot_rig, free_port()
    fill(rig.user, "Garden", "Bank")
    rig.configure(top={"metrics": {"port": port}})
    rig.poll()
    rig.deliver(about("Garden"))
    script = Path(__file__).parents[2] / "deploy/healthcheck.py"

    def container_health():
        environment = os.environ | {"MAILSORTER_CONFIG": str(rig.config_path)}
        return subprocess.run([sys.executable, script], env=environment, capture_output=True).returncode

    assert container_health() == 1
    with rig.daemon() as process:
        manager("READY=1")
        wait_until(lambda: get(port, "/health") == (200, '{"ok": true, "accounts": {"home": "ok"}}'), 60)
        assert container_health() == 0
        assert get(port, "/metrics", Host="elsewhere.example")[0] == 403
        assert get(port, "/")[0] == 404

        accounts = {"home": rig.mailbox.settings(), "down": rig.mailbox.settings(port=free_port())}
        write_config(rig.config_path, accounts, metrics={"port": port})
        process.send_signal(signal.SIGHUP)
        manager("STATUS=1 of 2 accounts working")
        manager("WATCHDOG=1")  # a server that is down is no reason for a restart
        wait_until(
            lambda: json.loads(get(port, "/health")[1])["accounts"] == {"home": "ok", "down": "failing"}
        )
        assert (get(port, "/health")[0], container_health()) == (503, 1)
        rig.command("pause", "--account", "down", check=True)
        text = get(port, "/metrics")[1]
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    values = {(sample.name, sample.labels.get("account")): sample.value for sample in samples}
    assert (values["mailsorter_up", "home"], values["mailsorter_up", "down"]) == (1, 0)
    assert (values["mailsorter_filed_total", "home"], values["mailsorter_examples", "home"]) == (1, 24)
    assert (values["mailsorter_paused", "home"], values["mailsorter_paused", "down"]) == (0, 1)
    assert "Garden" not in text


def test_a_metrics_port_that_is_taken_is_a_clear_error(dovecot_rig):
    with silent_server() as listener:
        dovecot_rig.configure(top={"metrics": {"port": listener.getsockname()[1]}})
        done = dovecot_rig.command("run")
    assert done.returncode == 1
    assert "Change [metrics]" in done.stderr
