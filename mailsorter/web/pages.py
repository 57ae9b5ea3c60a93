"""The pages, and the forms on them."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from mailsorter.service.account import Account
from mailsorter.service.actions import Result
from mailsorter.service.status import AccountStatus, account_status
from mailsorter.sorting.folders import Role
from mailsorter.store import facts, reports, trends
from mailsorter.store.database import StoreError
from mailsorter.store.journal import FILINGS
from mailsorter.store.reports import HistoryEntry, HistoryFilter
from mailsorter.web import asked, chart, desk, telling, text
from mailsorter.web.views import View

pages = Blueprint("pages", __name__)

ACCOUNTS_IN_FULL = 4


@dataclass(frozen=True, slots=True)
class _Summary:
    view: View
    status: AccountStatus
    chart: chart.Chart | None
    filed_today: int
    today: list[HistoryEntry]


@pages.get("/enter")
def enter() -> Response:
    return redirect(url_for(".overview"))


@pages.get("/")
@pages.get("/accounts/<name>")
def overview(name: str | None = None) -> str:
    summaries = desk.for_each([name] if name else list(desk.accounts())[:ACCOUNTS_IN_FULL], _summary)
    return _render("overview", summaries[0].view, summaries=summaries)


@pages.get("/accounts/<name>/review")
def review(name: str) -> str:
    view = View(name)
    return _render("review", view, found=view.review(asked.page()), page=asked.page())


@pages.get("/accounts/<name>/history")
def history(name: str) -> str:
    view, wanted = View(name), asked.history_filter()
    moves, more = view.history(wanted)
    mails = view.mails([move.message_id for move in moves])
    return _render("history", view, moves=moves, more=more, mails=mails, wanted=wanted)


@pages.get("/accounts/<name>/search")
def search(name: str) -> str:
    view = View(name)
    return _render("search", view, found=asked.search(view), page=asked.page(), folder=asked.number("folder"))


@pages.get("/accounts/<name>/folders/<id:folder_id>")
def folder(name: str, folder_id: int) -> str:
    view = View(name)
    known = view.folder(folder_id)
    if known.label is None:
        abort(404, "mailsorter does not learn from this folder.")
    with view.db.read() as tx:
        examples = reports.examples_by_label(tx, only=known.label).get(known.label, 0)
        done = reports.filings_by_folder(tx, only=folder_id).get(folder_id, reports.Filings())
        words = telling.telling_words(tx, known.label)
        senders = trends.senders(tx, known.label, among=telling.SAMPLE, count=10)
    record = {"examples": examples, **asdict(done)}
    return _render(
        "folder", view, folder=known, record=record, words=words, senders=senders, sample=telling.SAMPLE
    )


@pages.get("/accounts/<name>/messages/<id:message_id>")
def message(name: str, message_id: int) -> str:
    """Shows the stored start of the text at once. The page's script then fetches the whole."""
    view = View(name)
    stored = view.stored(message_id)
    detail = view.detail(message_id, stored)
    mail = detail.message
    filed_in = [place for place in mail.folders if place.role in (Role.TARGET, Role.JUNK)]
    likely = [place.id for place in filed_in + [one.folder for one in mail.suggestions or ()]]
    weighed = asked.number("folder") or next(iter(likely), None)
    weights = view.word_weights(stored, weighed)
    return _render(
        "message",
        view,
        detail=detail,
        stored=stored,
        weighed=weighed and view.folder(weighed),
        weights=sorted(weights.items(), key=lambda pair: -pair[1]),
        subject=text.shaded(stored.subject, weights),
        pieces=text.shaded(stored.text, weights),
    )


@pages.get("/accounts/<name>/messages/<id:message_id>/text")
def message_text(name: str, message_id: int) -> str:
    view = View(name)
    weights = view.word_weights(view.stored(message_id), asked.number("folder"))
    return render_template("text.html", pieces=text.shaded(text.fetched(view.account, message_id), weights))


@pages.post("/accounts/<name>/move")
def move(name: str) -> Response:
    """A button names one `move`, or says what to do with all that are `chosen`."""
    view, form = View(name), request.form
    if "move" in form:
        pairs = [form["move"].partition(":")[::2]]
    else:
        column = {"best": 1, "leave": 2}.get(form.get("all", ""))
        rows = [[*value.split(":"), "", ""] for value in form.getlist("chosen")]
        pairs = [(row[0], row[column] if column else form.get("folder", "")) for row in rows]
    wanted = [(asked.as_id(mail, "message"), asked.as_id(to, "folder")) for mail, to in pairs if to]
    if not wanted:
        abort(400, "Choose at least one message, and a folder.")
    results = desk.move(view.account, wanted)
    targets = {view.folder(folder_id).path for _, folder_id in wanted}
    return _report(view, results, f"now in {targets.pop()}" if len(targets) == 1 else "filed", taught=True)


@pages.post("/accounts/<name>/undo")
def undo(name: str) -> Response:
    view = View(name)
    results = desk.undo(view.account, [asked.as_id(request.form.get("move", ""), "move")])
    return _report(view, results, "back in the inbox", taught=False)


def _report(view: View, results: list[Result], outcome: str, *, taught: bool) -> Response:
    """Goes back to the form's page, with a notice."""
    skipped = [result.skipped for result in results if result.skipped]
    done, notice = len(results) - len(skipped), []
    if done:
        subject = "The message is" if len(results) == 1 else f"{done} {'is' if done == 1 else 'are'}"
        notice.append(f"{subject} {outcome}{', and mailsorter has learned from that' * taught}.")
    if skipped:
        notice.append(f"Not done{f' for {len(skipped)}' * (len(results) > 1)}: {skipped[0]}.")
    asking: dict[str, Any] = {key: request.args.get(key) for key in ("page", "folder", "fate", "before")}
    asking["problem" if skipped else "notice"] = " ".join(notice)
    if message_id := asked.number("message"):
        return redirect(url_for(".message", name=view.name, message_id=message_id, **asking), 303)
    back = ".history" if request.args.get("back") == "history" else ".review"
    return redirect(url_for(back, name=view.name, **asking), 303)


def _summary(name: str) -> _Summary:
    view = View(name)
    now, status = time.time(), account_status(view.db)
    since = chart.midnight(now)
    with view.db.read() as tx:
        filed_today = sum(done.filed for done in reports.filings_by_folder(tx, since).values())
        latest = reports.history(tx, HistoryFilter(), 100)
        drawn = chart.chart(tx, status, now)
    today = [move for move in latest if move.at >= since and move.kind in FILINGS]
    return _Summary(view, status, drawn, filed_today, today[:6])


def _render(template: str, view: View, **values: object) -> str:
    problems = {name: _problem(account) for name, account in desk.accounts().items()}
    return render_template(f"{template}.html", view=view, section=template, problems=problems, **values)


def _problem(account: Account) -> str:
    """One account's broken database must not take down the pages of the others."""
    try:
        with account.db.read() as tx:
            return facts.load(tx).problem
    except StoreError as error:
        return str(error)
