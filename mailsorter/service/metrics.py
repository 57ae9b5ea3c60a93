"""Serves /metrics for Prometheus, and /health. Accounts are named, but no folder or mail."""

import json
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from mailsorter.config.schema import MetricsConfig, is_loopback
from mailsorter.errors import UserError
from mailsorter.service.daemon import Daemon
from mailsorter.service.status import account_status
from mailsorter.service.worker import Worker
from mailsorter.store import facts
from mailsorter.store.database import StoreError

_GAUGES = {
    "up": "1 if the account's last poll worked and none hangs.",
    "last_success_timestamp_seconds": "When a poll last worked.",
    "paused": "1 while filing is paused.",
    "braked": "1 while the brake has stopped filing.",
    "careful": "1 while it files more carefully after drift.",
    "examples": "Labelled messages.",
    "waiting_messages": "New messages whose time to be filed has not come.",
    "old_messages_to_fetch": "Older messages that are still to be read.",
    # Gauges, since a later move or an undo changes how a filing is counted.
    "confirmed_filings": "Filings that were read and left in place.",
    "corrected_filings": "Filings that were moved elsewhere.",
}


def health_of(worker: Worker, poll_seconds: float) -> str:
    if worker.is_stuck(poll_seconds):
        return "stuck"
    return "failing" if worker.problem else "starting" if worker.last_success is None else "ok"


class _Accounts(Collector):
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    def collect(self) -> Iterator[Metric]:
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {
            name: GaugeMetricFamily(f"mailsorter_{name}", text, labels=["account"])
            for name, text in _GAUGES.items()
        }
        families["filed"] = CounterMetricFamily("mailsorter_filed", "Messages filed.", labels=["account"])
        for account, worker in self._daemon.workers.items():
            values: dict[str, float] = {
                "up": health_of(worker, self._daemon.config.poll_seconds) == "ok",
                "last_success_timestamp_seconds": worker.last_success or 0,
            }
            with suppress(StoreError):  # one bad database must not hide the other accounts
                status = account_status(worker.account.db)
                with worker.account.db.read() as tx:
                    held = facts.load(tx)  # `state` names only the first of several things that hold
                values |= {
                    "paused": held.paused,
                    "braked": bool(held.brake),
                    "careful": status.careful,
                    "examples": status.examples,
                    "waiting_messages": status.waiting,
                    "old_messages_to_fetch": status.old_mail_to_fetch,
                    "confirmed_filings": status.confirmed,
                    "corrected_filings": status.corrected,
                    "filed": status.filed,
                }
            for name, value in values.items():
                families[name].add_metric([account], value)
        yield from families.values()


@contextmanager
def serving(settings: MetricsConfig, daemon: Daemon) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_Accounts(daemon))
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, asked_for = self.path.partition("?")[0], self.headers.get("Host", "localhost")
            name = asked_for.rpartition(":")[0] if asked_for.rstrip("0123456789")[-1:] == ":" else asked_for
            # A web page can point its own name at loopback, and account names are often addresses.
            if is_loopback(settings.host) and not is_loopback(name.strip("[]")):
                self.send_error(403, "Ask for localhost")
            elif path == "/metrics":
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                self._answer(200, content_type, encode(registry))
            elif path == "/health":
                poll_seconds = daemon.config.poll_seconds
                states = {name: health_of(worker, poll_seconds) for name, worker in daemon.workers.items()}
                well = not {"stuck", "failing"} & set(states.values())
                body = json.dumps({"ok": well, "accounts": states})
                self._answer(200 if well else 503, "application/json", body.encode())
            else:
                self.send_error(404, "There are /metrics and /health")

        def _answer(self, code: int, content_type: str, body: bytes) -> None:
            with suppress(ConnectionError):
                self.send_response(code)
                self.send_header("Content-Type", content_type)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """A line for each scrape would drown the log."""

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    try:
        server = Server((settings.host, settings.port), Handler)
    except OSError as error:
        raise UserError(
            f"Cannot serve metrics on {settings.host}:{settings.port}: {error.strerror}. Change [metrics]."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
