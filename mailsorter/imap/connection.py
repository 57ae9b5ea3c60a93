"""One connection: imapclient, with time-outs and our own errors. The only file that uses its private parts.

imapclient connects, signs in, and selects and changes mail. Listing, reading and IDLE go through
`ask` and `idle`, since it has no LIST-STATUS, cannot pipeline, and misses both early mail and EOF in IDLE.
"""

import contextlib
import imaplib
import io
import itertools
import re
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import structlog
from imapclient import IMAPClient, SocketTimeout

from mailsorter.config.schema import AccountConfig
from mailsorter.imap.replies import LITERAL, UNQUOTABLE, Line, in_usual_form, printable, refusal, throttling
from mailsorter.imap.types import Disconnected, ImapError, Refused

CONNECT_SECONDS = 20.0
SILENCE_SECONDS = 60.0
COMMAND_SECONDS = 600.0
LINE_BYTES = 64 * 1024 * 1024
"""Room for a search that finds seven million messages."""
REPLY_BYTES = 512 * 1024 * 1024

_LITERAL_SIZE = re.compile(rb"~?\{(\d{1,12})\}\r?\n")
_CHANGE = re.compile(rb"\d+ (EXISTS|EXPUNGE|FETCH)\b")
_READ = re.compile(rb"(\d+ FETCH|E?SEARCH)\b")
_ALERT = re.compile(rb"(\S+) (OK|NO|BAD|PREAUTH) \[ALERT\](.*)", re.S)
_PART_OF_REV2 = b"ENABLE IDLE LIST-EXTENDED LIST-STATUS MOVE NAMESPACE UIDPLUS UNSELECT"
"""What a server that speaks only IMAP4rev2 has without naming it (RFC 9051 appendix E)."""

_Endings = dict[bytes, tuple[bool, str] | None]
"""By tag: whether the command ended in OK, and with what words. None until it has ended."""

imaplib.AllowedVersions = (*imaplib.AllowedVersions, "IMAP4REV2")  # type: ignore[attr-defined]

log = structlog.get_logger()


class Goodbye(Disconnected):
    """The server said BYE."""


@dataclass(frozen=True, slots=True)
class Reply:
    lines: list[Line]
    ok: bool
    words: str
    """What follows OK, NO or BAD."""

    def checked(self, action: str) -> list[Line]:
        if not self.ok:
            raise refusal(action, self.words)
        return self.lines


def quoted(text: bytes) -> bytes:
    if UNQUOTABLE.search(text):
        raise Refused(f"a name with a line break cannot be sent to the server: {printable(text)}")
    return b'"' + text.replace(b"\\", b"\\\\").replace(b'"', b'\\"') + b'"'


class _Client(IMAPClient):  # type: ignore[misc]
    def _normalise_folder(self, folder_name: bytes) -> bytes:
        """Names go back as the server spelt them: decoding and encoding does not always give that."""
        return quoted(folder_name)

    def capabilities(self) -> tuple[bytes, ...]:
        named: tuple[bytes, ...] = super().capabilities()
        only_rev2 = b"IMAP4REV2" in named and b"IMAP4REV1" not in named
        return (*named, *_PART_OF_REV2.split()) if only_rev2 else named


class _Incoming(io.RawIOBase):
    """Unlike `socket.makefile`, this can still be read after a time-out, which is how IDLE waits."""

    def __init__(self, source: socket.socket) -> None:
        self._source = source
        self.received = 0
        self.deadline = float("inf")
        self.most = REPLY_BYTES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if time.monotonic() > self.deadline or self.received > self.most:
            raise Disconnected("the server's answer does not end")
        count = self._source.recv_into(buffer)
        self.received += count
        return count


def _tls_context(account: AccountConfig) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=account.ca_file)
    except OSError as error:
        raise Disconnected(f"ca_file {account.ca_file} is not a readable PEM certificate: {error}") from error
    if account.ca_file:
        # Home-made certificates often lack extensions that Python 3.13 began to insist on.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def _connect(account: AccountConfig) -> _Client:
    context = None if account.security == "none" else _tls_context(account)
    place = f"{account.host}:{account.effective_port}"
    timeout = SocketTimeout(CONNECT_SECONDS, SILENCE_SECONDS)
    try:
        with contextlib.ExitStack() as on_failure:
            client = _Client(
                account.host,
                account.effective_port,
                ssl=account.security == "tls",
                ssl_context=context,
                timeout=timeout,
            )
            on_failure.callback(lambda: client.socket().close())
            client._imap.debug = 0  # or it would log passwords and mail
            if account.security == "starttls":
                if not client.has_capability("STARTTLS"):
                    raise Disconnected(f'{place} does not offer STARTTLS. Try security = "tls" on port 993')
                client.starttls(context)
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            on_failure.pop_all()
            return client
    except ssl.SSLCertVerificationError as error:
        raise Disconnected(
            f"the certificate of {place} is not trusted: {error.verify_message}. "
            "Check `host`, or name the server's own certificate in `ca_file`"
        ) from error
    except ssl.SSLError as error:
        raise Disconnected(
            f"TLS with {place} failed ({error.reason}). Check `port` and `security`"
        ) from error
    except TimeoutError as error:
        raise Disconnected(f"{place} does not answer. Check `host`, `port` and `security`") from error
    except (OSError, ValueError, IMAPClient.Error) as error:
        words = printable(str(error))
        raise throttling(words) or Disconnected(f"cannot connect to {place}: {words}") from error


class Connection:
    def __init__(self, account: AccountConfig) -> None:
        self.client = _connect(account)
        self.greeting = printable(self.client.welcome or b"")
        self.capabilities: frozenset[str] = frozenset()
        self._imaplib = self.client._imap
        self._socket: socket.socket = self.client.socket()
        self._incoming = _Incoming(self._socket)
        self._reader = io.BufferedReader(self._incoming, 64 * 1024)
        self._imaplib.readline, self._imaplib.read = self._read_line, self._read
        self._last_line = b""
        self._numbers = itertools.count(1)
        self._alerts: set[str] = set()
        self._encrypted = account.security != "none"
        self._open = True
        if (
            account.security != "starttls"
        ):  # or the greeting came before TLS, and anyone could have written it
            self._pass_on_alert(self.client.welcome or b"")

    @property
    def received(self) -> int:
        return self._incoming.received

    @property
    def signed_in(self) -> bool:
        return bool(self._imaplib.state != "NONAUTH")

    @contextlib.contextmanager
    def doing(self, action: str, meaning: Callable[[str, str], ImapError] = refusal) -> Iterator[Any]:
        """Gives the client, and turns whatever goes wrong into an ImapError."""
        if not self._open:
            raise Disconnected(f"cannot {action}: the connection is closed")
        self._imaplib.untagged_responses.clear()
        self._last_line = b""
        self._allow(COMMAND_SECONDS)
        try:
            try:
                yield self.client
            except IMAPClient.ReadOnlyError as error:
                raise Refused(f"cannot {action}: the folder is read-only") from error
            except IMAPClient.Error as error:
                match self._last_line.split(None, 2):
                    case [tag, b"NO" | b"BAD", *words] if tag != b"*":
                        raise meaning(action, printable(b"".join(words))) from None
                # imaplib's text would quote the line, which can be mail.
                lost = isinstance(error.__context__, OSError)
                cause = "the connection broke" if lost else "the server's answer makes no sense"
                raise Disconnected(f"cannot {action}: {cause}") from None
            except TimeoutError as error:
                raise Disconnected(f"cannot {action}: no answer for {SILENCE_SECONDS:g} s") from error
            except OSError as error:
                raise Disconnected(f"cannot {action}: the connection broke ({error.strerror})") from error
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise Disconnected(f"cannot {action}: the server's answer makes no sense") from error
        except Disconnected:
            self.shut()
            raise

    def ask(self, *commands: bytes, into: list[Line] | None = None) -> list[Reply]:
        """Sends the commands in one round trip. `into` gets the lines that came before a failure, too."""
        lines = [] if into is None else into
        endings = self._send(*commands)
        # Pipelined commands may be answered in any order, so all share the untagged lines.
        return [self._answer(tag, endings, lines) for tag in endings]

    def ask_after(
        self, opening: bytes, accept: Callable[[Reply], bool], command: bytes, into: list[Line]
    ) -> Reply | None:
        """Opens a folder and reads from it in one round trip. None if `accept` says not to go on.

        The server must keep that order (RFC 9051 section 5.5). If it seems not to, it is asked again.
        """
        endings = self._send(opening, command)
        first, second = endings
        opened = self._answer(first, endings, [])
        in_order = not endings[second] and not any(_READ.match(line.text) for line in opened.lines)
        try:
            accepted = accept(opened)
        except Refused:
            self._answer(second, endings, [])
            raise
        if accepted and in_order:
            return self._answer(second, endings, into)
        self._answer(second, endings, [])
        return self.ask(command, into=into)[0] if accepted else None

    def reported(self, kind: str) -> list[bytes]:
        """The responses or response codes of this kind that the client's last command got."""
        return list(self._imaplib.untagged_responses.get(kind, ()))

    def idle(self, seconds: float, began: Callable[[], None], changed: Callable[[], None]) -> None:
        """One IDLE (RFC 2177), ended after so many seconds."""
        [tag] = self._send(b"IDLE")
        until: float | None = None
        ended_by_us = False
        while True:
            if until is not None and not self._readable_by(until):
                until, ended_by_us = None, True
                self._socket.sendall(b"DONE\r\n")
            text = self._read_line()
            if text.startswith(b"+"):
                until = time.monotonic() + seconds
                self._allow(seconds + COMMAND_SECONDS)
                began()
            elif text.startswith(tag + b" "):
                _, outcome, *words = text.split(None, 2)
                if outcome != b"OK":
                    raise refusal("wait for mail", printable(b"".join(words)))
                if not ended_by_us:
                    raise Disconnected("the server ended IDLE early")
                return
            elif text.startswith(b"* ") and _CHANGE.match(self._whole(text).text):
                changed()

    def log_out(self) -> None:
        """Reads on past the BYE, to the tagged answer (RFC 9051 section 3.4)."""
        if self._open:
            with contextlib.suppress(OSError, ImapError):
                self._socket.settimeout(0.5)
                self._allow(0.5)
                [tag] = self._send(b"LOGOUT")
                while not self._read_raw_line().startswith(tag + b" "):
                    pass
        self.shut()

    def shut(self) -> None:
        self._open = False
        with contextlib.suppress(OSError):
            self._imaplib.shutdown()

    def abort(self) -> None:
        # SSLSocket's own shutdown would drop the TLS state under the thread that is reading.
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _send(self, *commands: bytes) -> _Endings:
        tags = [b"m%d" % next(self._numbers) for _ in commands]
        self._socket.sendall(b"".join(b"%s %s\r\n" % pair for pair in zip(tags, commands, strict=True)))
        return dict.fromkeys(tags)

    def _answer(self, tag: bytes, endings: _Endings, lines: list[Line]) -> Reply:
        while not (ending := endings[tag]):
            text = self._read_line()
            if text.startswith(b"* "):
                lines.append(self._whole(text))
            elif text.strip():
                ended, outcome, *words = text.split(None, 2)
                if ended not in endings:
                    raise ValueError("an unknown tag")
                endings[ended] = outcome == b"OK", printable(b"".join(words))
        return Reply(lines, *ending)

    def _allow(self, seconds: float) -> None:
        self._incoming.deadline = time.monotonic() + seconds
        self._incoming.most = self.received + REPLY_BYTES

    def _readable_by(self, moment: float) -> bool:
        seconds = moment - time.monotonic()
        if seconds <= 0:
            return False
        self._socket.settimeout(seconds)
        try:
            self._reader.peek(1)
        except TimeoutError:
            return False
        finally:
            self._socket.settimeout(SILENCE_SECONDS)
        return True

    def _read_raw_line(self) -> bytes:
        text = self._reader.readline(LINE_BYTES)
        if not text.endswith(b"\n"):
            too_long = len(text) == LINE_BYTES
            raise Disconnected(
                "the server's answer does not end" if too_long else "the connection was closed"
            )
        return text

    def _read_line(self) -> bytes:
        text = self._last_line = in_usual_form(self._read_raw_line())
        if text.startswith(b"* BYE"):
            words = printable(text[5:])
            raise throttling(words) or Goodbye(f"the server ended the connection: {words}")
        if text.startswith(b"* OK [CLOSED]"):
            # What came before was about the folder that was open until now (RFC 7162 section 3.2.11).
            self._imaplib.untagged_responses.clear()
        self._pass_on_alert(text)
        return text

    def _pass_on_alert(self, text: bytes) -> None:
        """RFC 9051 section 7.1. A refused sign-in is left to its own error, which hides the password."""
        alert = _ALERT.match(text)
        if not alert or not (self.signed_in or alert[1] == b"*" or alert[2] == b"OK"):
            return
        if (words := printable(alert[3])) not in self._alerts:
            self._alerts.add(words)
            doubt = "" if self._encrypted else ", which may be forged, as the connection is not encrypted"
            log.warning(f"the server has an alert for you{doubt}", words=words)

    def _read(self, size: int) -> bytes:
        if size > REPLY_BYTES:
            raise Disconnected("the server's answer does not end")
        data = self._reader.read(size)
        if len(data) < size:
            raise Disconnected("the connection was closed")
        return data

    def _whole(self, first: bytes) -> Line:
        parts, literals, text = [], [], first[2:]
        while text.endswith((b"}\r\n", b"}\n")):
            size = _LITERAL_SIZE.search(text, max(len(text) - 18, 0))
            if not size:
                break
            parts.append(text[: size.start()])
            literals.append(self._read(int(size[1])))
            text = self._read_line()
        return Line(LITERAL.join([*parts, text.rstrip(b"\r\n")]), literals)
