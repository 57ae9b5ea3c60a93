"""What the RFCs let a server do, though Dovecot does not, and what they ask of a client."""

import threading

import pytest
from structlog.testing import capture_logs

from mailsorter.imap import connection
from mailsorter.imap.types import Disconnected, FolderChanged, Refused, SignInRefused, Throttled
from mailsorter.sorting.folders import Role
from tests.support.dovecot import BARE
from tests.support.folders import listed
from tests.support.providers import OnlyRev2, Proton, imitating, replace_in
from tests.support.proxy import Imitation, Proxy, hang, say
from tests.support.user import mail

SELECT = "SELECT|EXAMINE"


def first(*lines):
    """Puts these before the server's own answer."""
    return lambda exchange: exchange.answer.__setitem__(slice(0), lines)


def rewriting(pattern, replacement):
    return lambda exchange: replace_in(exchange, pattern, replacement)


def lower_case(exchange):
    replace_in(exchange, rb"^(\S+)( (\d+ )?[A-Z]+( \[[A-Z-]+)?)", lambda found: found[1] + found[2].lower())
    exchange.answer = [line.replace(b" NIL", b" nil") for line in exchange.answer]


def no_words(exchange):
    replace_in(exchange, rb"^(\S+ OK) [^[].*", rb"\1\r\n")


def words_like_a_literal(exchange):
    first(b"* OK Still busy {30}\r\n")(exchange)


@pytest.mark.parametrize("style", [lower_case, no_words, words_like_a_literal])
def test_every_command_understands_each_way_of_writing_an_answer(proxy, connect, monkeypatch, style):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 3)
    proxy.always("AUTHENTICATE|ID|ENABLE|NAMESPACE|LIST|UID|APPEND|" + SELECT, after=style)
    session, raw = connect(proxy.mailbox), mail()
    session.append(listed(session)["INBOX"], raw)
    folders = listed(session)
    [found] = session.fetch(folders["INBOX"], session.uids(folders["INBOX"]))
    moved = session.move(folders["INBOX"], found.uid, folders["Junk"])
    assert session.copy(folders["Junk"], moved, folders["Trash"]) == 1
    assert session.mark_deleted(folders["Junk"], moved)
    session.expunge(folders["Junk"], moved)
    assert (found.raw, proxy.mailbox.user.where(raw)) == (raw, ["Trash"])


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [(b"READ-WRITE", b"read-only"), (rb"PERMANENTFLAGS \(.*\)", rb"PermanentFlags (\\Seen \\*)")],
)
def test_nothing_is_copied_out_of_a_folder_that_keeps_its_mail(proxy, connect, pattern, replacement):
    uid = proxy.mailbox.user.deliver(mail())
    proxy.always("SELECT", after=rewriting(pattern, replacement))
    session = connect(proxy.mailbox)
    folders = listed(session)
    with pytest.raises(Refused):
        session.copy(folders["INBOX"], uid, folders["Junk"])
    assert proxy.sent("UID COPY") == []


@pytest.mark.parametrize(
    "late_news",
    [
        [b"* 0 EXISTS\r\n"],
        [b"* OK [UIDVALIDITY 7] New\r\n", b"* OK [READ-ONLY] Now\r\n", b"* OK [CLOSED]\r\n"],
    ],
)
def test_news_of_the_folder_that_was_open_before_is_not_about_this_one(proxy, connect, late_news):
    uid = proxy.mailbox.user.deliver(mail())
    session = connect(proxy.mailbox)
    folders = listed(session)
    proxy.always(SELECT, after=first(*late_news))
    assert session.uids(folders["INBOX"]) == [uid]
    assert session.move(folders["INBOX"], uid, folders["Junk"]) == 1


def test_a_server_that_speaks_only_rev2(dovecot_mailbox, connect, tmp_path):
    user = dovecot_mailbox.user
    user.create("Счета")
    uids = [user.deliver(mail()) for _ in range(5)]
    user.delete("INBOX", uids.pop(3))
    with imitating(OnlyRev2, dovecot_mailbox, tmp_path) as proxy:
        session = connect(proxy.mailbox)
        folders = listed(session)
        assert session.can_idle and session.can_expunge_one
        assert session.uids(folders["INBOX"]) == uids
        assert session.move(folders["INBOX"], uids[0], folders["Счета"]) == 1
        assert proxy.sent("UID MOVE") == ['UID MOVE 1 "Счета"']


def test_a_search_result_of_billions_is_refused(proxy, connect, monkeypatch):
    monkeypatch.setattr("mailsorter.imap.replies.MOST_UIDS", 100)
    proxy.mailbox.user.deliver(mail())
    proxy.on("UID SEARCH", after=first(b"* ESEARCH UID ALL 1:4294967295\r\n"))
    session = connect(proxy.mailbox)
    with pytest.raises(Disconnected):
        session.uids(listed(session)["INBOX"])


@pytest.mark.parametrize("understood", [True, False])
def test_special_use_is_asked_for_without_list_extended(dovecots, connect, understood):
    hidden = tuple(name for name in BARE if name != "SPECIAL-USE")
    with dovecots(hide=hidden).mailbox() as mailbox, Proxy(mailbox) as proxy:
        mailbox.user.create("Skräpkorg")
        action = rewriting(rb"^\* LIST \((?=.*Skr)", rb"* LIST (\\Trash ")
        proxy.always("LIST.*RETURN", **{"after": action} if understood else {"before": say("BAD What?")})
        assert listed(connect(proxy.mailbox))["Skräpkorg"].role is (Role.TRASH if understood else Role.TARGET)


def test_list_status_is_not_given_up_for_a_way_that_fails_too(proxy, connect):
    proxy.always("LSUB", before=say("BAD Unknown command"))
    proxy.on("LIST", before=say("NO Try later"))
    session = connect(proxy.mailbox)
    with pytest.raises(Refused):
        listed(session)
    assert listed(session)["INBOX"].status


def test_names_as_literals_and_one_that_cannot_be_sent_back(dovecots, connect):
    with dovecots(hide=BARE).mailbox() as mailbox, Proxy(mailbox) as proxy:
        mailbox.user.create("Vanilla", "nil")
        proxy.always("LIST", after=rewriting(rb'"/" Vanilla', b"nil {7}\r\nVanilla"))
        proxy.always("LIST", after=first(b'* LIST () "/" {4}\r\na\r\nb\r\n'))
        folders = listed(connect(proxy.mailbox))
        assert folders["Vanilla"].status and folders["nil"].status
        assert "a\r\nb" not in folders


def test_a_folder_without_a_status_is_reported_once_and_the_inbox_always(proxy, connect):
    session = connect(proxy.mailbox)
    proxy.always("LIST|STATUS", after=rewriting(rb"(STATUS Junk .*)UIDNEXT \d+ ", rb"\1"))
    with capture_logs() as logs:
        assert [listed(session)["Junk"].status for _ in range(2)] == [None, None]
    assert [entry["folder"] for entry in logs] == ["Junk"]
    proxy.always("LIST|STATUS", after=rewriting(rb"\* STATUS INBOX .*", b""))
    with pytest.raises(Refused, match="inbox"):
        listed(session)


def test_half_a_message_from_a_fetch_that_failed_is_fetched_again(proxy, connect):
    uid = proxy.mailbox.user.deliver(raw := mail())

    def headers_only(exchange):
        replace_in(exchange, rb" BODY\[TEXT\].*", b")\r\n")
        replace_in(exchange, rb"^(\S+) OK .*", rb"\1 NO Failed\r\n")

    proxy.on("UID FETCH", after=headers_only)
    session = connect(proxy.mailbox)
    assert [found.raw for found in session.fetch(listed(session)["INBOX"], [uid])] == [raw]


def test_junk_and_not_junk_together_are_neither(dovecot_mailbox, connect):
    both, one = (dovecot_mailbox.user.deliver(mail(), flags=["$Junk", more]) for more in ("$NotJunk", "tag"))
    session = connect(dovecot_mailbox)
    assert session.flags(listed(session)["INBOX"], [both, one]) == {both: set(), one: {"$junk", "tag"}}


def test_after_nomodseq_all_flags_are_fetched(proxy, connect):
    uid = proxy.mailbox.user.deliver(mail())
    proxy.always(SELECT, after=rewriting(rb"HIGHESTMODSEQ \d+", b"NoModSeq"))
    proxy.always(".*CHANGEDSINCE", before=say("BAD No mod-sequences here"))
    session = connect(proxy.mailbox)
    assert session.flags_since(listed(session)["INBOX"], 99) == {uid: set()}


def test_a_move_that_timed_out_is_given_time_to_finish(proxy, connect, monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    proxy.on("UID MOVE", before=hang)
    session = connect(proxy.mailbox)
    folders = listed(session)
    with pytest.raises(Throttled):
        session.move(folders["INBOX"], 1, folders["Junk"])


class Greeting(Imitation):
    def __init__(self, line):
        self.line = line

    def greeting(self, line):
        return self.line


def test_each_alert_is_passed_on_and_marked_if_it_could_be_forged(dovecot_mailbox, connect):
    with Proxy(dovecot_mailbox, Greeting(b"* OK [ALERT] Down at noon\r\n")) as proxy, capture_logs() as logs:
        proxy.on("AUTHENTICATE", after=rewriting(rb"^(\w+ OK) .*", rb"\1 [ALERT] Password expires\r\n"))
        proxy.always("LIST", after=first(b"* BAD [Alert] Disk crash\r\n"))
        listed(connect(proxy.mailbox))
    assert [entry["words"] for entry in logs] == ["Down at noon", "Password expires", "Disk crash"]
    assert all("forged" in entry["event"] for entry in logs)


def test_an_alert_counts_only_after_starttls(dovecot_mailbox, connect, tmp_path, monkeypatch):
    monkeypatch.setattr(Proton, "words", "[ALERT] Call this number")
    with imitating(Proton, dovecot_mailbox, tmp_path) as proxy, capture_logs() as logs:
        proxy.on("LIST", after=first(b"* OK [ALERT] Full\r\n"))
        listed(connect(proxy.mailbox))
    assert [(entry["words"], "forged" in entry["event"]) for entry in logs] == [("Full", False)]


def test_an_alert_that_repeats_the_password_is_not_logged(proxy, connect):
    proxy.on("AUTHENTICATE", before=say(f"NO [ALERT] {proxy.mailbox.password} is wrong"))
    with capture_logs() as logs, pytest.raises(SignInRefused):
        connect(proxy.mailbox)
    assert logs == []


def test_preauth_is_no_way_round_starttls(dovecot_mailbox, connect):
    with Proxy(dovecot_mailbox, Greeting(b"* PREAUTH Welcome\r\n")) as proxy:
        proxy.always("CAPABILITY", after=rewriting(b"IMAP4rev1", b"IMAP4rev1 STARTTLS"))
        with pytest.raises(Disconnected):
            connect(proxy.mailbox, security="starttls")
        assert set(proxy.commands) == {"CAPABILITY"}


def test_logging_out_waits_for_the_tagged_answer(proxy, connect):
    answered = threading.Event()

    def slowly(exchange):
        exchange.link.client.send(b"* BYE Logging out\r\n")
        answered.wait(0.1)
        answered.set()
        exchange.finish("OK Done")

    proxy.on("LOGOUT", before=slowly)
    connect(proxy.mailbox).close()
    assert answered.is_set()


def test_a_literal_during_idle_is_not_read_as_a_response(proxy, connect):
    name = b"* BYE for now"
    news = b'* LIST () "/" {%d}\r\n%s\r\n* 9 EXISTS\r\n' % (len(name), name)
    proxy.on("IDLE", before=lambda exchange: exchange.link.client.send(news))

    def ring():
        raise InterruptedError(0, "it rang")

    with pytest.raises(Disconnected, match="it rang"):
        connect(proxy.mailbox).watch_inbox(ring, 5)


def test_opening_and_reading_take_one_round_trip(proxy, connect):
    uids = [proxy.mailbox.user.deliver(mail()) for _ in range(2)]
    session = connect(proxy.mailbox)
    inbox = listed(session)["INBOX"]
    proxy.round_trips = 0
    assert [found.uid for found in session.fetch(inbox, session.listed_uids(inbox))] == uids
    assert proxy.round_trips == 1
    proxy.mailbox.user.delete("INBOX", uids[0])
    assert session.listed_uids(listed(session)["INBOX"]) == uids[1:]


@pytest.mark.parametrize("early", [slice(None), slice(-1)])
def test_an_answer_that_overtakes_the_opening_of_its_folder_is_not_believed(proxy, connect, early):
    uid = proxy.mailbox.user.deliver(mail())
    session = connect(proxy.mailbox)
    inbox = listed(session)["INBOX"]

    def from_another_folder(exchange):
        tag = exchange.link.client.line().split()[0]
        answer = [b"* SEARCH 77\r\n", tag + b" OK Done\r\n"]
        exchange.answer[:] = [*answer[early], *exchange.answer, *answer[len(answer[early]) :]]

    proxy.on("EXAMINE", after=from_another_folder)
    assert session.uids(inbox) == [uid]


def test_what_was_read_from_a_renumbered_folder_is_thrown_away(proxy, connect):
    uid = proxy.mailbox.user.deliver(mail())
    session = connect(proxy.mailbox)
    inbox = listed(session)["INBOX"]
    proxy.on("EXAMINE", after=rewriting(rb"UIDVALIDITY \d+", b"UIDVALIDITY 7"))
    with pytest.raises(FolderChanged):
        session.fetch(inbox, [uid])
    assert session.uids(inbox) == [uid]
