"""The steps of `mailsorter init`. Each asks only for what no option has said, and only at a terminal."""

import shlex
import shutil
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import typer

from mailsorter.cli import output
from mailsorter.cli.service import install_service
from mailsorter.config import secrets
from mailsorter.config.schema import WEB_PORT, Config, checked_file_when
from mailsorter.demo.server import usual_or_free_port
from mailsorter.errors import UserError
from mailsorter.imap.session import Session
from mailsorter.imap.types import SignInRefused
from mailsorter.service import logs
from mailsorter.setup import thunderbird, units
from mailsorter.setup.draft import Draft, has_keyring, name_for
from mailsorter.setup.providers import Provider, provider_for
from mailsorter.setup.thunderbird import ThunderbirdAccount
from mailsorter.web.formats import percent

PASSWORD_TRIES = 3
_FILE_WHEN = """
When should mail be moved? Most phones ring only for what is in the inbox.
  auto     Lists and automated mail at once. Mail from people a few minutes after you have read it.
  arrival  Everything at once.
  read     Everything once you have read it.
  10m      After a delay, such as this one."""


@dataclass(slots=True)
class Server:
    host: str | None
    port: int | None
    security: str | None
    username: str | None
    ca_file: Path | None


class Steps:
    def __init__(self, draft: Draft, config_was_named: bool, interactive: bool) -> None:
        self._draft, self._interactive = draft, interactive
        self._command = "mailsorter" + (
            f" --config {shlex.quote(str(draft.path))}" if config_was_named else ""
        )
        self._provider: Provider | None = None
        self._found: ThunderbirdAccount | None = None
        self._others: list[ThunderbirdAccount] = []
        self._password: str | None = None
        self._keyring: bool | None = None
        logs.configure("console", "warning")

    @property
    def needs_oauth(self) -> bool:
        return self._provider is not None and not self._provider.takes_passwords

    def choose_account(
        self, address: str | None, name: str | None, profile: Path | None, server: Server
    ) -> None:
        present = self._draft.present()
        known = [] if server.host else thunderbird.find_accounts(profile)
        fresh = [
            account for account in known if (account.host.lower(), account.username) not in present.values()
        ]
        address = (address or server.username or self._pick(fresh)).strip()
        self._found = next((account for account in known if account.address.lower() == address.lower()), None)
        self._others = [account for account in fresh if account is not self._found]
        self._provider = provider_for(address, server.host or (self._found.host if self._found else None))
        if usual := self._found or self._provider:
            server.host = server.host or usual.host
            if not (server.port or server.security):
                server.port, server.security = usual.port, usual.security
        if not server.host:
            server.host = self._ask("Its IMAP server", "--host", f"imap.{address.rpartition('@')[2]}")
            if not (server.port or server.security):
                server.port = typer.prompt("Port", 993, type=int)
            if not server.security and server.port != 993:
                server.security = typer.prompt("Security (tls or starttls)", "starttls")
            server.username = server.username or typer.prompt("User name", address)
        server.security = server.security or ("starttls" if server.port == 143 else "tls")
        usual_name = self._provider.username_for(address) if self._provider else address
        server.username = server.username or (self._found.username if self._found else usual_name)

        self._draft.name, self._draft.account = name or name_for(address), asdict(server)
        if (server.host.lower(), server.username) in present.values():
            raise UserError(f"{self._draft.path} has this account already.")
        if self._draft.name in present:
            raise UserError(f"There is an account called {self._draft.name}. Choose another --name.")
        with self._draft.with_password("") as config:
            account = config.accounts[self._draft.name]
        output.say(f"Setting up {account.username} at {account.host}:{account.effective_port}.")

    def use_oauth(self, client_id: str | None, secret_file: Path | None) -> None:
        if not (self._provider and self._provider.oauth):
            raise UserError("OAuth2 is for Google and Microsoft. Other providers take a password.")
        if not client_id:
            output.say(self._provider.advice)
            client_id = self._ask("Client ID", "--client-id")
        if self._provider.oauth == "google" and not secret_file:
            raise UserError("Google also needs the client's secret. Name its file with --client-secret-file.")
        oauth = {"provider": self._provider.oauth, "client_id": client_id, "client_secret_file": secret_file}
        self._draft.account["oauth"] = oauth

    def use_secret(self, file: Path | None, command: str | None) -> None:
        self._draft.account |= {"password_file": file, "password_command": command}
        self._sign_in(self._draft.config())

    def take_password(self, from_stdin: bool, keyring: bool | None) -> None:
        if self._provider and self._provider.advice:
            output.say(self._provider.advice)
        elif self._found and self._found.uses_oauth:
            output.say("Thunderbird uses OAuth2 here. mailsorter needs an app password from your provider.")
        if not (self._interactive or from_stdin):
            raise UserError("Give the password with --password-stdin, --password-file or --password-command.")
        for tries_left in reversed(range(PASSWORD_TRIES if self._interactive else 1)):
            if from_stdin and not sys.stdin.isatty():
                password = secrets.first_line(
                    sys.stdin.buffer.readline(secrets.SECRET_BYTES), "standard input"
                )
            else:
                password = typer.prompt("Password", hide_input=True)
            try:
                with self._draft.with_password(password) as config:
                    self._sign_in(config)
                break
            except SignInRefused as error:
                if not tries_left:
                    raise
                output.complain(str(error))
        self._password, self._keyring = password, keyring

    def write_config(self, file_when: str | None, web: bool | None) -> None:
        draft = self._draft
        if self._interactive and not file_when:
            output.say(_FILE_WHEN)
            file_when = typer.prompt("Your choice", "auto", value_proc=_file_when)
        file_when = _file_when(file_when or "auto")
        if draft.existing is None and self._wanted(web, "Turn on the dashboard, for this machine only?"):
            draft.web_port = usual_or_free_port(WEB_PORT)
        if self._password is not None:
            self._keep(self._password)
        draft.account["file_when"] = file_when
        draft.write()
        output.say(f"{'Wrote' if draft.existing is None else 'Added the account to'} {draft.path}.")

    def preview(self) -> dict[str, dict[str, Any]]:
        output.say("\nReading your folders. Nothing is moved or marked as read.")
        from mailsorter.setup.preview import INBOX, preview

        with output.progress_bars() as progress:
            folders, total = preview(self._draft.config(), self._draft.name, progress)
        if total.messages:
            output.say(
                "Starting from nothing, and learning as your mail came in, mailsorter would have done this:\n"
            )
            rows = [
                (path, f"{scores.messages:,}", percent(scores.filed), percent(scores.filed_right))
                for path, scores in [*sorted(folders.items()), ("All folders", total)]
                if path != INBOX
            ]
            headings = ("Folder", "Messages", "Would have filed", "Of that, rightly")
            output.table(headings, rows, right=headings[1:])
            if kept := folders.get(INBOX):
                output.say(
                    f"\nOf {kept.messages:,} messages that you kept in the inbox or archived, it would have "
                    f"filed {percent(kept.filed)}."
                )
        else:
            output.say("No folder holds mail yet. Make one and move a few mails there, and it will learn.")
        return {
            path: {"messages": scores.messages, "filed": scores.filed, "filed_right": scores.filed_right}
            for path, scores in folders.items()
        }

    def start(self, wanted: bool | None) -> bool:
        from mailsorter.service import locks  # brings SQLAlchemy, which would delay the first question

        output.say(
            "\nOnly new mail is filed. What is in the inbox when the daemon first starts is left alone."
        )
        if not (self._found and self._found.checks_all_folders):
            output.say(thunderbird.NEW_MAIL_ADVICE)
        possible = wanted or (wanted is None and self._interactive and units.has_user_manager())
        started = bool(possible) and self._wanted(wanted, "\nStart mailsorter now, and whenever you log in?")
        if started:
            install_service(self._draft.path)
        offered = not started and wanted is None and shutil.which("systemctl")
        hints = {
            "service --install": offered and "starts it now, and at login",
            "run": not started and "runs it in this terminal; with --dry-run it moves nothing",
            "status": "says what it knows",
            "undo --since 1h": "takes back what it filed",
            "web --url": self._draft.web_port and "prints the dashboard's address",
            "init --add": self._others
            and f"sets up {', '.join(other.address for other in self._others)} too",
        }
        if not started and locks.is_running(self._draft.config().state_dir):
            output.say(f"A daemon is running. To add the account, {units.reload_advice(self._draft.path)}")
        output.say("\nWhat next:")
        for arguments, meaning in hints.items():
            if meaning:
                output.say(f"  {self._command} {arguments:<18} {meaning}")
        return started

    def _pick(self, accounts: list[ThunderbirdAccount]) -> str:
        if not accounts:
            return self._ask("Your mail address", "the address, as in `mailsorter init me@example.org`")
        if not self._interactive:
            if len(accounts) > 1:
                listed = ", ".join(output.clean(account.address) for account in accounts)
                raise UserError(f"Thunderbird has several accounts. Name one of them: {listed}.")
            return accounts[0].address
        output.say("Thunderbird has these IMAP accounts:")
        choices = {str(number): account.address for number, account in enumerate(accounts, 1)}
        for number, account in zip(choices, accounts, strict=True):
            output.say(f"  {number}  {output.clean(account.address)} at {output.clean(account.host)}")
        while True:
            answer = str(typer.prompt("Type a number, or another address", "1")).strip()
            if answer in choices or "@" in answer:
                return choices.get(answer, answer)

    def _keep(self, password: str) -> None:
        possible = self._keyring or (self._keyring is None and self._interactive and has_keyring())
        if possible and self._wanted(self._keyring, "Keep the password in your desktop's keyring?"):
            if self._draft.keep_in_keyring(password):
                output.say("The password is in your keyring.")
                return
            if self._keyring:
                raise UserError("The keyring did not take the password. Unlock it, or use --no-keyring.")
            output.say("The keyring did not take it.")
        output.say(f"The password is in {self._draft.keep_in_file(password)}, which only you can read.")

    def _sign_in(self, config: Config) -> None:
        name = self._draft.name
        Session.open(name, config.accounts[name], config.state_dir, read_only=True).close()
        output.say("Signed in.")

    def _ask(self, question: str, option: str, default: str | None = None) -> str:
        if not self._interactive:
            raise UserError(f"{question} is not known. Give {option}.")
        return str(typer.prompt(question, default)).strip()

    def _wanted(self, said: bool | None, question: str) -> bool:
        return (self._interactive and typer.confirm(question, default=True)) if said is None else said


def _file_when(typed: str) -> str:
    try:
        return checked_file_when(typed.strip().lower())
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
