"""Dovecot, dressed up by the proxy as providers are reported to behave. None was tried on the real thing."""

import base64
import re
import ssl
from contextlib import contextmanager
from dataclasses import replace

from imapclient import imap_utf7

from tests.support.dovecot import make_certificate
from tests.support.proxy import Imitation, Proxy, bye, say

ALL_MAIL = "[Gmail]/All Mail"


class Provider(Imitation):
    words = "Ready"
    revision = "IMAP4rev1"
    capabilities = ""
    before_sign_in = "IMAP4rev1 AUTH=PLAIN"
    folders = ()
    attributes = ()
    """Pairs of a folder and the attribute that LIST gives it."""
    unknown = "$^"
    """Commands that it does not understand."""

    def __init__(self, mailbox, directory):
        self.mailbox = mailbox
        self.not_understood = []
        mailbox.user.create(*self.folders)

    def settings(self):
        """What the account's config must say."""
        return {}

    def deliver(self, raw, folder="INBOX", **options):
        return self.mailbox.user.deliver(raw, folder, **options)

    def greeting(self, line):
        return f"* OK {self.words}\r\n".encode()

    def before(self, exchange):
        if exchange.matches("CAPABILITY"):
            shown = f"{self.revision} {self.capabilities}" if exchange.link.signed_in else self.before_sign_in
            exchange.answer.append(f"* CAPABILITY {shown}\r\n".encode())
            exchange.finish("OK Done")
        elif exchange.matches(self.unknown):
            self.not_understood.append(exchange.command)
            exchange.finish("BAD Command Error")

    def after(self, exchange):
        if exchange.matches("LOGIN|AUTHENTICATE") and exchange.link.signed_in:
            exchange.answer = []
            exchange.finish("OK Signed in")
        for name, attribute in self.attributes:
            listing = rb'^\* LIST \((?=[^)]*\) "/" "?%s"?\r\n)' % re.escape(name.encode())
            replace_in(exchange, listing, rb"* LIST (\\%s " % attribute.encode())


def replace_in(exchange, pattern, replacement):
    exchange.answer = [re.sub(pattern, replacement, line, count=1, flags=re.S) for line in exchange.answer]


class Gmail(Provider):
    """Each label is a folder, and All Mail has one more copy. Unlike Gmail's, the copies share no flags."""

    words = "Gimap ready for requests"
    capabilities = (
        "UNSELECT IDLE NAMESPACE ID CHILDREN X-GM-EXT-1 UIDPLUS ENABLE MOVE CONDSTORE LIST-EXTENDED "
        "LIST-STATUS SPECIAL-USE"
    )
    attributes = (
        (ALL_MAIL, "All"),
        ("[Gmail]/Markiert", "Flagged"),
        ("[Gmail]/Wichtig", "Important"),
        ("[Gmail]/Gesendet", "Sent"),
        ("[Gmail]/Spam", "Junk"),
        ("[Gmail]/Papierkorb", "Trash"),
    )
    folders = tuple(name for name, _ in attributes)
    unknown = ".*QRESYNC"

    def deliver(self, raw, folder="INBOX", **options):
        if folder != ALL_MAIL:
            super().deliver(raw, ALL_MAIL, **options)
        return super().deliver(raw, folder, **options)

    def before(self, exchange):
        super().before(exchange)
        exchange.labelled = b" X-GM-LABELS" in exchange.command
        exchange.unlabelled_only = b'X-GM-RAW "has:nouserlabels -in:inbox -in:sent' in exchange.command
        exchange.command = re.sub(rb' X-GM-LABELS| X-GM-RAW ".*"', b"", exchange.command)

    def after(self, exchange):
        super().after(exchange)
        if not (exchange.labelled or exchange.unlabelled_only):
            return
        with replace(self.mailbox) as own_connection:
            user = own_connection.user
            here = user.messages(exchange.link.folder.decode())
            others = set(user.folders()) - {ALL_MAIL} if exchange.unlabelled_only else ["[Gmail]/Gesendet"]
            elsewhere = {stored.raw for path in others for stored in user.messages(path)}
        for stored in here:
            if exchange.labelled:
                labels = rb'"\\\\Sent" "a (label"' if stored.raw in elsewhere else b""
                replace_in(
                    exchange, rb"^(\* \d+ FETCH \()(?=UID %d )" % stored.uid, rb"\1X-GM-LABELS (%s) " % labels
                )
            elif stored.raw in elsewhere:
                replace_in(exchange, rb"^(\* SEARCH.*?) %d\b" % stored.uid, rb"\1")


class Microsoft(Provider):
    words = "The Microsoft Exchange IMAP4 service is ready."
    before_sign_in = "IMAP4 IMAP4rev1 AUTH=XOAUTH2 LOGINDISABLED"
    capabilities = "UIDPLUS MOVE ID UNSELECT CHILDREN IDLE NAMESPACE LITERAL+"
    folders = ("Calendar", "Calendar/Birthdays", "Contacts", "Tasks", "Notes", "Deleted Items", "Junk Email")
    unknown = "ENABLE|.*(MODSEQ|CHANGEDSINCE|RETURN)"
    token_expires = staticmethod(bye("Session invalidated - AccessTokenExpired"))
    throttles = staticmethod(say("BAD Request is throttled. Suggested Backoff Time: 2000 milliseconds"))

    def settings(self):
        return {"password_file": None, "token_command": ["echo", "a-token"]}

    def before(self, exchange):
        super().before(exchange)
        if exchange.matches("AUTHENTICATE XOAUTH2"):
            exchange.link.client.send(b"+ \r\n")
            presented = base64.b64decode(exchange.link.client.line()).decode()
            assert presented == f"user={self.mailbox.username}\1auth=Bearer a-token\1\1"
            exchange.command = f"LOGIN {self.mailbox.username} {self.mailbox.password}".encode()
        elif exchange.matches("LOGIN|AUTHENTICATE"):
            exchange.finish("NO LOGIN failed.")

    def after(self, exchange):
        super().after(exchange)
        replace_in(exchange, rb"^(\* OK \[PERMANENTFLAGS .*?) \\\*", rb"\1")
        replace_in(exchange, rb"^(\* \d+ FETCH \()(UID \d+) (.*)\)\r\n\Z", rb"\1\3 \2)\r\n")  # UID comes last
        replace_in(exchange, rb"^(\S+ NO) \[(TRYCREATE|NONEXISTENT)\]", rb"\1")


class ICloud(Provider):
    capabilities = "CONDSTORE ENABLE QRESYNC NAMESPACE UIDPLUS CHILDREN UNSELECT IDLE LIST-STATUS"
    folders = ("Sent Messages", "Deleted Messages", "Notes")
    unknown = "UID MOVE|.*QRESYNC"


def _first_uid_last(found):
    return b"%s %d:%s,%s]" % (found[1], int(found[2]) + 1, found[3], found[2])


class Yahoo(Provider):
    """Only the newest few of a folder can be seen."""

    capabilities = "ID MOVE NAMESPACE UIDPLUS LITERAL+ CHILDREN UNSELECT IDLE"
    folders = ("Bulk", "Draft")
    attributes = (("Bulk", "Junk"),)
    unknown = r".*HEADER\.FIELDS"  # which omits some headers there
    visible = 15
    idle_seconds = 1.0

    def after(self, exchange):
        super().after(exchange)
        replace_in(exchange, rb"(\[COPYUID \d+ \S+) (\d+):(\d+)\]", _first_uid_last)
        capped = rb"^(\* STATUS .*\bMESSAGES |\* (?=\d+ EXISTS))(\d+)"
        replace_in(exchange, capped, lambda found: b"%s%d" % (found[1], min(int(found[2]), self.visible)))
        if exchange.matches("UID (SEARCH|FETCH)"):
            exchange.link.server.send(b"y UID SEARCH ALL\r\n")
            lines = [exchange.link.server.whole()]
            while not lines[-1].startswith(b"y "):
                lines.append(exchange.link.server.whole())
            everything = next(line for line in lines if line.startswith(b"* SEARCH")).split()[2:]
            for uid in everything[: -self.visible]:
                replace_in(exchange, rb"^(\* SEARCH.*?) %s\b" % uid, rb"\1")
                replace_in(exchange, rb"^\* \d+ FETCH \(UID %s .*" % uid, b"")


class Proton(Provider):
    words = "Proton Mail Bridge 03.21.02 - gluon session ID 1"
    before_sign_in = "IMAP4rev1 STARTTLS"
    capabilities = "ID IDLE MOVE UIDPLUS UNSELECT"
    folders = ("All Mail", "Starred", "Labels/Urgent", "Folders/Misc")
    attributes = (("All Mail", "All"),)
    unknown = "ENABLE|NAMESPACE|.*(MODSEQ|CHANGEDSINCE|RETURN)"

    def __init__(self, mailbox, directory):
        super().__init__(mailbox, directory)
        self._certificate, key = make_certificate(directory)
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(self._certificate, key)

    def settings(self):
        return {"security": "starttls", "ca_file": str(self._certificate)}

    def deliver(self, raw, folder="INBOX", **options):
        for view in ("All Mail", "Labels/Urgent"):
            super().deliver(raw, view, **options)
        return super().deliver(raw, folder, **options)

    def before(self, exchange):
        super().before(exchange)
        if exchange.matches("STARTTLS"):
            client = exchange.link.client
            client.send(exchange.tag + b" OK Begin\r\n")
            client.socket = self._context.wrap_socket(client.socket, server_side=True)
            exchange.answer.append(b"")


class OnlyRev2(Provider):
    """Names no extension that IMAP4rev2 includes, spells names in UTF-8, and answers with ESEARCH."""

    before_sign_in = "IMAP4rev2 AUTH=PLAIN"
    revision = "IMAP4rev2"
    unknown = "LSUB|.*(MODSEQ|CHANGEDSINCE|SPECIAL-USE)"

    def before(self, exchange):
        super().before(exchange)
        exchange.command = re.sub(
            rb"[\x80-\xff]+", lambda run: imap_utf7.encode(run[0].decode()), exchange.command
        )
        exchange.command = exchange.command.replace(b"UID SEARCH ", b"UID SEARCH RETURN (ALL) ")

    def after(self, exchange):
        super().after(exchange)
        if exchange.matches("LIST|STATUS"):
            replace_in(
                exchange,
                rb'"?([^ "]*&[^-]*-[^ "\r]*)"?',
                lambda name: b'"%s"' % imap_utf7.decode(name[1]).encode(),
            )


PROVIDERS = [Gmail, Microsoft, ICloud, Yahoo, Proton]


@contextmanager
def imitating(provider, mailbox, directory):
    """A proxy whose `imitation` is the provider. It fails if a command was sent that the provider lacks."""
    imitation = provider(mailbox, directory)
    with Proxy(mailbox, imitation) as proxy:
        proxy.mailbox.required = imitation.settings()
        yield proxy
    assert imitation.not_understood == []
