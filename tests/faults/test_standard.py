"""The daemon, on servers that do what the RFCs allow and Dovecot seldom does."""

import itertools

import pytest

from mailsorter.imap.types import Disconnected
from mailsorter.service import actions
from tests.faults.bench import CHANGES
from tests.support.providers import replace_in
from tests.support.proxy import cut, say
from tests.support.user import FLAGGED, SEEN, mail

moving = pytest.mark.parametrize("server", ["move"], indirect=True)
copying = pytest.mark.parametrize("server", ["copy"], indirect=True)


def only_copy(exchange):
    exchange.command = exchange.command.replace(b"MOVE", b"COPY")


def ending_with(words):
    """As for a MOVE, COPYUID comes in a line of its own."""
    return lambda exchange: replace_in(
        exchange, rb"^(\w+) OK (\[COPYUID .*\]).*", rb"* OK \2\r\n\1 %s\r\n" % words
    )


def without_status(bench, folder):
    bench.proxy.always(
        "LIST|STATUS", after=lambda exchange: replace_in(exchange, rb"\* STATUS %s .*" % folder, b"")
    )


@moving
@pytest.mark.parametrize("words", [b"OK Moved", b"NO [SERVERBUG] Could not expunge"])
def test_a_move_that_leaves_the_original_behind_is_finished(bench, words):
    stored = [bench.arrive() for _ in range(2)]
    bench.proxy.always("UID MOVE", before=only_copy, after=ending_with(words))
    bench.poll()
    bench.poll()
    for each in stored:
        bench.assert_only_copy(each, "Garden")
        assert bench.labels(each.raw) == {}
    actions.undo(bench.account, [entry.id for entry in bench.history()])  # both in one MOVE
    assert bench.unfinished_moves() == []
    bench.poll()
    for each in stored:
        bench.assert_only_copy(each, "INBOX")
        assert bench.labels(each.raw) == {}
    bench.assert_at_rest()


@moving
def test_a_move_cut_off_between_its_halves_deletes_nothing_and_teaches_nothing(bench):
    stored = bench.arrive()
    bench.proxy.on("UID MOVE", before=only_copy, after=cut)
    bench.try_poll()
    bench.poll()
    assert (bench.user.where(stored.raw), bench.labels(stored.raw)) == (["Garden", "INBOX"], {})
    bench.assert_at_rest()
    assert len(bench.proxy.sent(CHANGES)) == 1
    bench.user.flag("INBOX", stored.uid, "\\Seen")
    bench.poll()
    bench.wait(2 * 86400)
    assert bench.labels(stored.raw) == {}


@copying
@pytest.mark.parametrize("cut_at", ["UID COPY", "UID STORE"])
def test_a_status_that_is_left_out_does_not_end_a_move_with_two_copies(bench, cut_at):
    stored = bench.arrive()
    if cut_at == "UID STORE":
        bench.proxy.on(cut_at, before=cut)
        bench.try_poll()
    else:
        bench.poll()
        bench.proxy.on(cut_at, after=cut)
        with pytest.raises(Disconnected):
            actions.undo(bench.account, [entry.id for entry in bench.history()])
    without_status(bench, b"Garden")
    bench.try_poll()
    bench.proxy.heal()
    bench.poll()
    bench.assert_only_copy(stored, "Garden" if cut_at == "UID STORE" else "INBOX")
    bench.assert_at_rest()


@copying
def test_a_tag_that_the_target_cannot_keep_holds_no_move_up(bench):
    stored = bench.arrive()
    bench.proxy.on("UID COPY", after=cut)
    bench.try_poll()
    bench.user.flag("INBOX", stored.uid, SEEN, "urgent")
    bench.proxy.always('SELECT "Garden', after=lambda exchange: replace_in(exchange, rb" \\\*\)", b")"))
    bench.proxy.always("UID STORE.*urgent", before=say("NO [LIMIT] Too many keywords"))
    bench.poll()
    [(folder, copy)] = bench.user.find(stored.raw)
    assert (folder, copy.flags) == ("Garden", stored.flags | {SEEN})
    bench.assert_at_rest()


@moving
def test_a_folder_that_is_renumbered_at_each_opening_stops_no_other(bench):
    numbers = itertools.count(1)

    def not_sticky(exchange):
        replace_in(exchange, rb"UIDVALIDITY \d+", b"UIDVALIDITY %d" % next(numbers))
        exchange.answer.insert(0, b"* NO [UIDNOTSTICKY] Non-persistent UIDs\r\n")

    bench.proxy.always('(EXAMINE|SELECT) "Bank', after=not_sticky)
    bench.user.deliver(mail(), "Bank")
    stored = bench.arrive()
    bench.poll()
    bench.assert_only_copy(stored, "Garden")


@moving
@pytest.mark.parametrize("highest", [0, 1])
def test_flags_are_seen_when_the_highest_mod_sequence_falls(bench, highest):
    stored = bench.arrive("Choir")
    bench.poll()
    bench.user.flag("INBOX", stored.uid, FLAGGED, SEEN)
    bench.proxy.always(".*CHANGEDSINCE", before=say("OK Nothing is newer"))
    bench.proxy.always(
        "LIST", after=lambda exchange: replace_in(exchange, rb"MODSEQ \d+", b"MODSEQ %d" % highest)
    )
    bench.poll()
    assert "\\flagged" in bench.tracked(stored.raw).copies[0].flags


@copying
def test_uids_that_a_failed_copy_used_up_are_not_taken_for_a_copy(bench):
    stored = bench.arrive()
    bench.proxy.on("UID COPY", before=cut)
    bench.try_poll()
    bench.user.delete("Garden", bench.user.deliver(mail(), "Garden"))
    bench.poll()
    bench.poll()
    bench.assert_only_copy(stored, "Garden")
    bench.assert_at_rest()


@moving
def test_a_folder_that_never_has_a_status_hides_no_deletion_for_good(bench):
    bench.user.create("Broken")
    without_status(bench, b"Broken")
    bench.user.delete_folder("Bank")
    bench.poll()
    bench.wait(16 * 60)
    assert "Bank" not in [folder.name for folder in bench.status().folders]


@moving
def test_a_rename_is_followed_though_the_status_comes_late(bench):
    stored = bench.arrive("Bank")
    bench.poll()
    bench.user.rename("Bank", "Money")
    without_status(bench, b"Money")
    bench.poll()
    bench.proxy.heal()
    bench.poll()
    assert (bench.labels(stored.raw), bench.tracked(stored.raw).standing.filed_to) == ({}, "Money")
