"""Gets, keeps and refreshes OAuth2 tokens for Google and Microsoft."""

import contextlib
import fcntl
import json
import os
import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.common.security import generate_token
from authlib.integrations.requests_client import OAuth2Session

from mailsorter.config import secrets
from mailsorter.config.schema import OAuth, is_loopback
from mailsorter.errors import UserError
from mailsorter.imap.private_files import write_private
from mailsorter.imap.replies import printable
from mailsorter.imap.types import Disconnected, SignInRefused

TIMEOUT_SECONDS = 30
EARLY_SECONDS = 300
"""A token this close to its end is refreshed first."""

_MICROSOFT = "https://login.microsoftonline.com/{tenant}/oauth2/v2.0"
_PASSING_ERRORS = ("temporarily_unavailable", "server_error", "internal_failure", "rate_limit_exceeded")


@dataclass(frozen=True, slots=True)
class Issuer:
    authorize_url: str
    token_url: str
    scope: str
    loopback: str
    """The name of this machine in the address that the browser comes back to."""
    wishes: dict[str, str] = field(default_factory=dict)


ISSUERS = {
    "google": Issuer(
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://oauth2.googleapis.com/token",
        "https://mail.google.com/",
        "127.0.0.1",
        {"access_type": "offline", "prompt": "consent"},  # or only the first sign-in gets a refresh token
    ),
    # Not by device code (RFC 8628), which an organisation's default security settings block.
    "microsoft": Issuer(
        f"{_MICROSOFT}/authorize",
        f"{_MICROSOFT}/token",
        "https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
        "localhost",  # its portal does not take http://127.0.0.1
    ),
}


def _client_secret(path: Path) -> str:
    """The file holds the secret alone, or is the JSON file that Google offers for download."""
    first_line = secrets.from_file(path).strip()
    if not first_line.startswith("{"):
        return first_line
    try:
        return str(json.loads(path.read_bytes())["installed"]["client_secret"])
    except (ValueError, LookupError, TypeError):
        raise UserError(f'{path} is not the JSON file of an OAuth client of the type "Desktop app"') from None


class Tokens:
    """One account's tokens, in a file that the daemon and the commands share."""

    def __init__(self, name: str, settings: OAuth, state_dir: Path) -> None:
        self._settings = settings
        self._path = state_dir / f"{name}.token.json"
        self.cure = f"Run: mailsorter login --account {shlex.quote(name)}"
        self._issuer = issuer = ISSUERS[settings.provider]
        self._authorize_url = settings.authorize_url or issuer.authorize_url.format(tenant=settings.tenant)
        self._token_url = settings.token_url or issuer.token_url.format(tenant=settings.tenant)
        self.refreshed = False
        """Whether `access_token` has just asked the provider, so that asking again is of no use."""

    def access_token(self, *, fresh: bool = False) -> str:
        # The lock keeps two connections from spending one refresh token, which rotation would punish.
        with self._locked():
            token = self._load()
            if fresh or token["expires_at"] < time.time() + EARLY_SECONDS:
                with self._client() as client:
                    new = client.refresh_token(self._token_url, refresh_token=token["refresh_token"])
                    token = self._save({"refresh_token": token["refresh_token"], **new})
                self.refreshed = True
            return str(token["access_token"])

    def sign_in(self, username: str, port: int, visit: Callable[[str], str]) -> None:
        """RFC 8252 with PKCE. `visit` is given an address, and returns the one that the browser ends at."""
        verifier, redirect_uri = generate_token(64), f"http://{self._issuer.loopback}:{port}"
        with self._client(redirect_uri=redirect_uri, code_challenge_method="S256") as client:
            url, state = client.create_authorization_url(
                self._authorize_url, code_verifier=verifier, login_hint=username, **self._issuer.wishes
            )
            answer = dict(parse_qsl(visit(url).strip().partition("#")[0].partition("?")[2]))
            if answer.get("state") != state:
                raise SignInRefused(f"that is not the address that this sign-in ended at. {self.cure}")
            if "code" not in answer:
                raise AuthlibBaseError(answer.get("error", "no code"), answer.get("error_description"))
            token = client.fetch_token(
                self._token_url, grant_type="authorization_code", code=answer["code"], code_verifier=verifier
            )
            if not token.get("refresh_token"):
                raise SignInRefused(f"access was granted for an hour only: allow offline access. {self.cure}")
            with self._locked():
                self._save(token)

    @contextlib.contextmanager
    def _client(self, **options: Any) -> Iterator[Any]:
        for url in map(urlsplit, (self._authorize_url, self._token_url)):
            if url.scheme != "https" and not (url.scheme == "http" and is_loopback(url.hostname or "")):
                raise SignInRefused("`authorize_url` and `token_url` must start with https://")
        host, secret_file = urlsplit(self._token_url).hostname, self._settings.client_secret_file
        try:
            with OAuth2Session(
                self._settings.client_id,
                secret_file and _client_secret(secret_file),
                token_endpoint_auth_method="client_secret_post" if secret_file else "none",
                scope=self._issuer.scope,  # also with a refresh: Microsoft's can be for several services
                default_timeout=TIMEOUT_SECONDS,
                **options,
            ) as client:
                yield client
        except AuthlibBaseError as error:
            reason = printable(f"{error.error}: {error.description or ''}".partition("\r")[0]).rstrip(".:")
            if error.error in _PASSING_ERRORS:
                raise Disconnected(f"{host} gives no token for now ({reason})") from None
            cure = self.cure
            if error.error in ("invalid_client", "unauthorized_client", "invalid_request"):
                cure = f"Check `client_id`, `client_secret_file` and `tenant`. {cure}"
            raise SignInRefused(f"{host} refused a token ({reason}). {cure}") from None
        except (requests.RequestException, ValueError, LookupError, TypeError) as error:
            raise Disconnected(f"cannot get a token from {host} ({type(error).__name__})") from None

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle = os.open(self._path.with_suffix(".lock"), os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise Disconnected(f"cannot write in {self._path.parent}: {error.strerror}") from error
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)

    def _load(self) -> dict[str, Any]:
        try:
            return _essentials(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            raise SignInRefused(f"the account is not signed in yet. {self.cure}") from None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise SignInRefused(f"{self._path} cannot be read. {self.cure}") from None

    def _save(self, token: dict[str, Any]) -> dict[str, Any]:
        kept = _essentials(token)
        try:
            write_private(self._path, json.dumps(kept))
        except OSError as error:
            raise Disconnected(f"cannot save the token in {self._path}: {error.strerror}") from error
        return kept


def _essentials(token: dict[str, Any]) -> dict[str, Any]:
    return {
        "access_token": str(token["access_token"]),
        "refresh_token": str(token["refresh_token"]),
        "expires_at": float(token.get("expires_at") or 0),
    }
