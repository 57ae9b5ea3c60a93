import os
import re
import sys
import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import pexpect
import pytest

from mailsorter.demo import server, sources
from mailsorter.demo.letters import Writer
from mailsorter.demo.owner import Owner
from mailsorter.demo.server import embedded_server, free_port, is_listening
from mailsorter.demo.stage import DemoFailed
from mailsorter.demo.story import Story
from tests.support.mailbox import Mailbox


def test_the_story_holds_mail_goes_on_and_ctrl_c_leaves_nothing(tmp_path):
    port = free_port()
    with pexpect.spawn(
        sys.executable,
        ["-m", "mailsorter", "demo", "--port", str(port)],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        encoding="utf-8",
        timeout=200,
    ) as terminal:
        terminal.expect_exact("byte for byte")
        assert re.search(r"(?s)mortgage.*-> Bank.*moves it to House.*-> House", terminal.before)
        terminal.expect_exact(f"port {port}")
        terminal.expect(r"dashboard is at (http\S+)\s")
        with build_opener(ProxyHandler({})).open(terminal.match[1], timeout=60) as page:
            assert "Lists/Python" in page.read().decode()
        terminal.expect_exact("Ctrl-C")
        terminal.expect(r'" from ')
        terminal.sendintr()
        assert "Traceback" not in terminal.read()
    assert terminal.exitstatus == 0
    assert not is_listening(port)
    assert list(tmp_path.iterdir()) == []


def test_the_story_fails_if_the_daemon_does_nothing():
    with embedded_server() as server, closing(Owner(server)) as owner:
        idle = SimpleNamespace(has_handled=lambda letter, within: True)
        with pytest.raises(DemoFailed, match="should be in Work/Invoices"):
            Story(owner, Writer(), idle, print).play()


def test_all_its_mail_is_from_example_domains():
    writer = Writer()
    everyone = [value for value in vars(sources).values() if isinstance(value, sources.Source)]
    for source in everyone * 10:
        raw = writer.letter(replace(source, attachment=""), time.time()).raw.replace(b"=\r\n", b"")
        domains = re.findall(rb"(?:@|://)([\w.-]+)", raw)
        assert domains and all(domain.endswith(b".example") for domain in domains)


def test_the_servers_garbage_collector_drops_no_connection(monkeypatch):
    collect_often = (
        "import gc, signal\n"
        "signal.signal(signal.SIGALRM, lambda *_: gc.collect())\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)\n"
    )
    monkeypatch.setattr(server, "_PROGRAM", collect_often + server._PROGRAM)
    with (
        embedded_server() as running,
        Mailbox(running.host, running.port, running.username, running.password) as mailbox,
    ):
        user = mailbox.user
        time.sleep(0.6)
        assert user.folders() == ["INBOX"]
