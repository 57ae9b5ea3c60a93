"""What a server's greeting and refusals mean for signing in (RFC 9051 sections 6.2 and 7.1)."""

import re

import pytest

from mailsorter.imap.types import Disconnected, SignInRefused, Throttled
from tests.support.providers import replace_in
from tests.support.proxy import Imitation, Proxy, say


class Offering(Imitation):
    def __init__(self, capabilities, status="OK"):
        self._capabilities, self._status = f"IMAP4rev1 {capabilities}".encode(), status.encode()

    def greeting(self, line):
        return b"* %s [CAPABILITY %s] Hello\r\n" % (self._status, self._capabilities)

    def after(self, exchange):
        if exchange.matches("CAPABILITY") and not exchange.link.signed_in:
            replace_in(exchange, rb"IMAP4rev1[^\r]*", self._capabilities)


@pytest.mark.parametrize(
    ("imitation", "security", "error"),
    [
        (Offering("STARTTLS AUTH=PLAIN", "PREAUTH"), "starttls", Disconnected),
        (Offering("LOGINDISABLED"), "none", SignInRefused),
    ],
)
def test_nothing_is_sent_where_it_must_not_be(dovecot_mailbox, connect, imitation, security, error):
    with Proxy(dovecot_mailbox, imitation) as proxy:
        with pytest.raises(error):
            connect(proxy.mailbox, security=security)
        assert set(proxy.commands) == set(proxy.sent("CAPABILITY"))


@pytest.mark.parametrize(
    ("answer", "error", "cure"),
    [
        ("NO [AUTHENTICATIONFAILED] No", SignInRefused, "Check the user name"),
        ("NO [NEW-CODE] No", SignInRefused, "Check the user name"),
        ("NO [EXPIRED] No", SignInRefused, "Set a new password"),
        ("NO [CONTACTADMIN]", SignInRefused, "administrator"),
        ("NO [PRIVACYREQUIRED] No", SignInRefused, 'security = "tls"'),
        ("NO User is authenticated but not connected.", Throttled, "IMAP is turned on"),
    ],
)
def test_each_refusal_has_its_own_cure(proxy, connect, answer, error, cure):
    proxy.on("AUTHENTICATE", before=say(answer))
    with pytest.raises(error, match=re.escape(cure)):
        connect(proxy.mailbox)


def test_a_command_that_fails_is_asked_again_soon(dovecot_mailbox, connect):
    with pytest.raises(Throttled, match="status 1") as caught:
        connect(dovecot_mailbox, password_file=None, password_command="false")
    assert caught.value.seconds == 60
