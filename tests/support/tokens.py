"""An OAuth2 server on loopback, as strict as Google's and Microsoft's are documented to be."""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import requests

from mailsorter.demo.server import HOST

CLIENT_ID, CLIENT_SECRET = "my-client", "my-client-secret"
_GOOGLE, _MICROSOFT = (
    "https://mail.google.com/",
    "https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
)


def allow_access(url):
    """The address that a browser ends at."""
    return requests.get(url, allow_redirects=False).headers["Location"]


class TokenServer:
    """It grants access as `username` to whoever asks. Each refresh token works once."""

    def __init__(self):
        self.username = None
        self.access_tokens, self.refresh_tokens = set(), set()
        self.lifetime, self.refreshes, self.down = 3600, 0, False
        self._codes = {}
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self._answer(urlsplit(self.path).query)

            def do_POST(self):
                self._answer(self.rfile.read(int(self.headers["Content-Length"])).decode())

            def _answer(self, form):
                endpoint = getattr(outer, "_" + urlsplit(self.path).path.strip("/"))
                result = endpoint(dict(parse_qsl(form)))
                redirect = isinstance(result, str)
                body = b"" if redirect else json.dumps(result).encode()
                self.send_response(
                    503 if outer.down else 302 if redirect else 400 if "error" in result else 200
                )
                self.send_header(
                    *(("Location", result) if redirect else ("Content-Type", "application/json"))
                )
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def dovecot_config(self, directory, mechanisms="xoauth2 oauthbearer"):
        """Makes Dovecot take tokens, and ask this server about each token."""
        (directory / "oauth2.conf").write_text(
            f"introspection_mode = post\nintrospection_url = {self.url}/introspect\n"
            "username_attribute = username\nactive_attribute = active\nactive_value = true\n"
        )
        return (
            f"auth_mechanisms = plain {mechanisms}\n"
            f"passdb {{\n driver = oauth2\n mechanisms = {mechanisms}\n args = {directory}/oauth2.conf\n"
            " result_failure = return-fail\n}\n"
        )

    def issue(self):
        access_token, refresh_token = secrets.token_hex(), secrets.token_hex()
        self.access_tokens.add(access_token)
        self.refresh_tokens.add(refresh_token)
        tokens = {"access_token": access_token, "refresh_token": refresh_token}
        return tokens | {"token_type": "Bearer", "expires_in": self.lifetime}

    def _authorize(self, form):
        assert (form["response_type"], form["code_challenge_method"]) == ("code", "S256")
        host = urlsplit(form["redirect_uri"]).hostname
        if form["scope"] == _GOOGLE:
            assert (host, form["access_type"], form["prompt"]) == ("127.0.0.1", "offline", "consent")
        else:
            assert (form["scope"], host, form.get("prompt")) == (_MICROSOFT, "localhost", None)
        code, secret = secrets.token_hex(), CLIENT_SECRET if form["scope"] == _GOOGLE else None
        self._codes[code] = form["code_challenge"], form["redirect_uri"], secret
        answer = {"code": code}
        if form["client_id"] != CLIENT_ID:
            answer = {"error": "unauthorized_client", "error_description": "No such app.\r\nTrace ID: 1"}
        return f"{form['redirect_uri']}/?{urlencode({'state': form['state']} | answer)}"

    def _token(self, form):
        if self.down:
            return {"error": "temporarily_unavailable"}
        if form["client_id"] != CLIENT_ID:
            return {"error": "invalid_client"}
        if form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            if self._codes.pop(form["code"], None) == (
                challenge,
                form["redirect_uri"],
                form.get("client_secret"),
            ):
                return self.issue()
        elif form["refresh_token"] in self.refresh_tokens and form.get("scope") in (_GOOGLE, _MICROSOFT):
            self.refresh_tokens.remove(form["refresh_token"])
            self.refreshes += 1
            return self.issue()
        return {"error": "invalid_grant", "error_description": "Token has been expired or revoked."}

    def _introspect(self, form):
        return {"active": form["token"] in self.access_tokens, "username": self.username}
