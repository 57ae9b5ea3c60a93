"""What a session sends, and what it makes of a server that misbehaves."""

import logging
import socket

import pytest
from structlog.testing import capture_logs

from mailsorter.demo.server import HOST
from mailsorter.imap import connection, reader, resting
from mailsorter.imap.types import Disconnected, FolderChanged, Refused, SignInRefused, Throttled
from tests.support.dovecot import BARE
from tests.support.folders import listed
from tests.support.providers import replace_in
from tests.support.proxy import Cut, Proxy, bye, cut, hang, say
from tests.support.user import mail


@pytest.mark.parametrize(("hide", "round_trips"), [((), 1), (BARE, 2)])
def test_a_listing_takes_few_round_trips(dovecots, connect, hide, round_trips):
    with dovecots(hide=hide).mailbox() as mailbox, Proxy(mailbox) as proxy:
        mailbox.user.create(*"ABCDEFG")
        session = connect(proxy.mailbox)
        session.uids(listed(session)["INBOX"])
        proxy.round_trips = 0
        proxy.commands.clear()
        assert all(folder.status for folder in session.folders(lambda f: f.path < "C") if folder.path < "C")
        assert proxy.round_trips == round_trips
        assert len(proxy.sent("STATUS")) == (2 if hide else 0)


def test_what_the_server_does_not_offer_is_never_sent(dovecots, connect):
    with dovecots(hide=BARE).mailbox() as mailbox, Proxy(mailbox) as proxy:
        uid = mailbox.user.deliver(mail())
        session = connect(proxy.mailbox)
        folders = listed(session)
        with pytest.raises(Refused):
            session.move(folders["INBOX"], uid, folders["Junk"])
        session.flags_since(folders["INBOX"], 1)
        assert session.mark_deleted(folders["INBOX"], uid)
        session.expunge(folders["INBOX"], uid)
        listed(session)
        session.close()
        assert proxy.sent("(UID )?(MOVE|EXPUNGE|CLOSE|UNSELECT)|.*(RETURN|MODSEQ|CHANGEDSINCE)") == []


def test_it_gives_its_name_and_passes_on_an_alert_once(proxy, connect):
    proxy.always("LIST", after=lambda exchange: exchange.answer.insert(0, b"* OK [ALERT] 95% full\r\n"))
    session = connect(proxy.mailbox)
    with capture_logs() as logs:
        listed(session)
        listed(session)
    assert [entry["words"] for entry in logs] == ["95% full"]
    assert proxy.sent("ID") == ['ID ("name" "mailsorter")']


def test_long_lists_of_uids_are_sent_in_pieces(proxy, connect):
    uids = [proxy.mailbox.user.deliver(mail()) for _ in range(3)]
    session = connect(proxy.mailbox)
    inbox, asked = listed(session)["INBOX"], [*uids, *range(4_000_000_000, 4_000_020_000, 2)]
    assert list(session.flags(inbox, asked)) == [found.uid for found in session.fetch(inbox, asked)] == uids
    assert max(map(len, proxy.commands)) < 8192


@pytest.mark.parametrize("fault", [cut, say("NO Try later"), say("OK Nothing listed")])
def test_a_listing_that_is_not_whole_raises(proxy, connect, fault):
    proxy.always("LIST", before=fault)
    with pytest.raises((Disconnected, Refused)):
        listed(connect(proxy.mailbox))


def test_a_server_that_refuses_list_status_is_asked_the_plain_way(proxy, connect):
    proxy.always("LIST.*STATUS", before=say("BAD Unknown option"))
    assert listed(connect(proxy.mailbox))["INBOX"].status.messages == 0


def test_a_search_that_the_server_cuts_short_is_continued(proxy, connect):
    uids = [proxy.mailbox.user.deliver(mail()) for _ in range(3)]

    def newest_only(exchange):
        exchange.answer.append(b"* SEARCH 3\r\n")
        exchange.finish("OK [MESSAGELIMIT 1 3] Partial results")

    proxy.on("UID SEARCH", before=newest_only)
    session = connect(proxy.mailbox)
    assert session.uids(listed(session)["INBOX"]) == uids


def garbage(exchange):
    exchange.answer.append(b"Subject: private words\r\n")


def half_a_literal(exchange):
    exchange.link.client.send(b"* 1 FETCH (UID 1 BODY[HEADER] {500}\r\nSubject: private")
    raise Cut


def endless_literal(exchange):
    exchange.answer.append(b"* 1 FETCH (UID 1 BODY[HEADER] {99999999999}\r\n")


@pytest.mark.parametrize("command", ["UID FETCH", "UID MOVE"])
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (cut, Disconnected),
        (garbage, Disconnected),
        (half_a_literal, Disconnected),
        (endless_literal, Disconnected),
        (bye("Shutting down"), Disconnected),
        (say("NO [UNAVAILABLE] Backend \x1b[31m down"), Disconnected),
        (bye("[OVERQUOTA] Account exceeded command or bandwidth limits."), Throttled),
        (say("BAD User is authenticated but not connected."), Throttled),
        (say("NO [LIMIT] Rate limit hit."), Throttled),
        (say("NO [OVERQUOTA] Quota exceeded"), Refused),
        (say("BAD What?"), Refused),
    ],
)
def test_each_failure_becomes_one_line_of_the_right_kind(proxy, connect, command, fault, error):
    uid = proxy.mailbox.user.deliver(mail())
    session = connect(proxy.mailbox)
    folders = listed(session)
    proxy.always(command, before=fault)
    with pytest.raises(error) as caught:
        session.fetch(folders["INBOX"], [uid])
        session.move(folders["INBOX"], uid, folders["Junk"])
    assert type(caught.value) is error or (error is Disconnected and not isinstance(caught.value, Throttled))
    assert str(caught.value).isprintable()
    assert "private" not in str(caught.value)
    if error is Refused:
        assert session.uids(folders["INBOX"]) == [uid]


def test_abort_ends_a_call_that_hangs(proxy, connect):
    session = connect(proxy.mailbox)
    proxy.on("LIST", before=lambda exchange: (session.abort(), hang(exchange)))
    with pytest.raises(Disconnected, match="closed"):
        listed(session)


@pytest.mark.parametrize("on_failure", ["disconnect-immediately", "no-after"])
def test_a_message_that_the_server_cannot_read_does_not_stop_the_others(dovecots, connect, on_failure):
    options = {"extra": f"imap_fetch_failure = {on_failure}"} if on_failure == "no-after" else {}
    with dovecots(**options).mailbox() as mailbox:
        raws = [mail(f"Number {number}") for number in range(5)]
        uids = [mailbox.user.deliver(raw) for raw in raws]
        session = connect(mailbox)
        inbox = listed(session)["INBOX"]
        for path in (mailbox.home / "Maildir").glob("[cn]??/*"):
            if path.read_bytes().replace(b"\n", b"\r\n") in (raws[1], raws[2]):
                path.chmod(0)
        assert [found.raw for found in session.fetch(inbox, uids)] == [raws[0], b"", b"", raws[3], raws[4]]


def test_a_passing_failure_to_fetch_leaves_no_message_unread(proxy, connect):
    raws = [mail(), mail()]
    uids = [proxy.mailbox.user.deliver(raw) for raw in raws]
    session = connect(proxy.mailbox)
    proxy.on("UID FETCH", before=say("NO Some messages could not be fetched"))
    assert [found.raw for found in session.fetch(listed(session)["INBOX"], uids)] == raws


def test_a_folder_whose_mail_all_fails_gets_one_rest(proxy, connect, monkeypatch):
    uids = [proxy.mailbox.user.deliver(mail(), "Junk") for _ in range(reader.UNREADABLE_IN_A_ROW)]
    session = connect(proxy.mailbox)
    proxy.always("UID FETCH.*BODY", before=say("NO [SERVERBUG] Storage is away"))
    for _ in range(resting.FAILURES):
        with pytest.raises(FolderChanged, match="cannot read"):
            session.fetch(listed(session)["Junk"], uids)
    assert listed(session)["Junk"].status is None
    monkeypatch.setattr(resting, "REST_SECONDS", 0)
    assert listed(session)["Junk"].status.messages == len(uids)
    assert [found.raw for found in session.fetch(listed(session)["Junk"], uids)] == [b""] * len(uids)


def test_news_of_other_mail_amid_a_fetch_is_no_answer(proxy, connect):
    raws = [mail(), mail()]
    uids = [proxy.mailbox.user.deliver(raw) for raw in raws]
    news = [b"* 1 FETCH (UID 1 FLAGS (\\Seen))\r\n", b"* OK Still working {5}\r\n", b"* 3 EXISTS\r\n"]
    proxy.on("UID FETCH", after=lambda exchange: exchange.answer.__setitem__(slice(0), news))
    session = connect(proxy.mailbox)
    assert [found.raw for found in session.fetch(listed(session)["INBOX"], uids[1:])] == raws[1:]


@pytest.mark.parametrize("wrong", [rb"[COPYUID \1 99 \3]", rb"[COPYUID 5 \2 \3]"])
def test_a_copyuid_about_something_else_is_not_believed(proxy, connect, wrong):
    uid = proxy.mailbox.user.deliver(mail())
    proxy.on(
        "UID MOVE", after=lambda exchange: replace_in(exchange, rb"\[COPYUID (\d+) (\d+) (\d+)\]", wrong)
    )
    session = connect(proxy.mailbox)
    folders = listed(session)
    assert session.move(folders["INBOX"], uid, folders["Junk"]) is None


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (cut, Disconnected),
        (say("NO [UNAVAILABLE] Temporary authentication failure"), Disconnected),
        (say("NO [ALERT] Too many simultaneous connections. (Failure)"), Throttled),
        (say("NO [ALERT] Application-specific password required"), SignInRefused),
    ],
)
def test_only_a_real_refusal_counts_as_a_wrong_password(proxy, connect, fault, error):
    proxy.on("AUTHENTICATE", before=fault)
    with pytest.raises(error):
        connect(proxy.mailbox)


def test_starttls_never_falls_back_to_plain_text(proxy, connect):
    with pytest.raises(Disconnected, match="does not offer STARTTLS"):
        connect(proxy.mailbox, security="starttls")
    proxy.always(
        "CAPABILITY", after=lambda exchange: replace_in(exchange, b"IMAP4rev1", b"IMAP4rev1 STARTTLS")
    )
    proxy.imitation.greeting = lambda line: b"* OK Ready\r\n"  # or newer Pythons would not ask
    proxy.always("STARTTLS", before=say("NO Not today"))
    with pytest.raises(Disconnected):
        connect(proxy.mailbox, security="starttls")
    assert proxy.sent("STARTTLS")
    assert proxy.sent("LOGIN|AUTHENTICATE") == []


@pytest.mark.parametrize("security", ["tls", "starttls"])
@pytest.mark.parametrize("change", [{"ca_file": None}, {"host": "localhost"}])
def test_a_certificate_must_be_trusted_and_name_the_host(dovecots, connect, security, change):
    with dovecots(security=security).mailbox() as mailbox, pytest.raises(Disconnected, match="not trusted"):
        connect(mailbox, **change)


def test_a_wrong_port_or_ca_file_names_its_cure(dovecot_mailbox, connect, monkeypatch, tmp_path):
    with pytest.raises(Disconnected, match="Check `port` and `security`"):
        connect(dovecot_mailbox, security="tls")
    with pytest.raises(Disconnected, match="ca_file"):
        connect(dovecot_mailbox, security="tls", ca_file=tmp_path / "missing.pem")
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.create_server((HOST, 0)) as silent, pytest.raises(Disconnected, match="does not answer"):
        connect(dovecot_mailbox, port=silent.getsockname()[1])


def test_no_log_level_shows_the_password_or_mail(dovecot_mailbox, connect, caplog):
    uid = dovecot_mailbox.user.deliver(mail("private words"))
    with caplog.at_level(logging.DEBUG):
        session = connect(dovecot_mailbox)
        inbox = listed(session)["INBOX"]
        session.fetch(inbox, [uid])
        session.append(inbox, mail("private words"))
    assert "private" not in caplog.text
    assert "AUTHENTICATE" not in caplog.text
