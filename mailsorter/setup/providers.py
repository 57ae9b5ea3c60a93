"""The IMAP servers of the large providers. Nothing is looked up, so no address leaves the machine."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Provider:
    host: str
    domains: str
    advice: str = ""
    """What its users must know in order to sign in."""
    port: int = 993
    security: str = "tls"
    oauth: str = ""
    takes_passwords: bool = True
    other_hosts: str = ""
    """Names of the same server that a mail client may have been set up with."""
    signs_in_by_name: bool = False

    def username_for(self, address: str) -> str:
        name, _, domain = address.rpartition("@")
        return name if self.signs_in_by_name and domain.lower() in self.domains.split() else address

    def is_at(self, host: str) -> bool:
        return host.lower() in (self.host, *self.other_hosts.split())


_APP_PASSWORD = "{} takes only an app password. Make one {}."
_ALLOW_IMAP = "{} needs IMAP access to be allowed first, in its web mail's settings."
PROVIDERS = (
    Provider(
        "imap.gmail.com",
        "gmail.com googlemail.com",
        _APP_PASSWORD.format("Short of OAuth2, Gmail", "at https://myaccount.google.com/apppasswords"),
        oauth="google",
        other_hosts="imap.googlemail.com",
    ),
    Provider(
        "outlook.office365.com",
        "outlook.com outlook.at outlook.be outlook.de outlook.es outlook.fr outlook.it outlook.jp "
        "outlook.com.au outlook.com.br hotmail.com hotmail.be hotmail.ca hotmail.co.uk hotmail.de hotmail.es "
        "hotmail.fr hotmail.it hotmail.nl hotmail.se live.com live.be live.ca live.co.uk live.com.au live.de "
        "live.fr live.it live.nl live.se msn.com windowslive.com",
        "Microsoft takes no passwords, only OAuth2 with a client ID of your own: see docs/microsoft.md.",
        oauth="microsoft",
        takes_passwords=False,
        other_hosts="imap-mail.outlook.com outlook.office.com",
    ),
    Provider(
        "imap.mail.me.com",
        "icloud.com me.com mac.com",
        _APP_PASSWORD.format("iCloud", "in your Apple Account, under Sign-In and Security"),
        signs_in_by_name=True,
    ),
    Provider(
        "imap.mail.yahoo.com",
        "yahoo.com yahoo.co.uk yahoo.de yahoo.fr yahoo.es yahoo.it yahoo.ca yahoo.com.au yahoo.com.br "
        "ymail.com rocketmail.com",
        _APP_PASSWORD.format("Yahoo", "under Account Security"),
    ),
    Provider(
        "imap.aol.com",
        "aol.com aol.co.uk aol.de aol.fr aim.com",
        _APP_PASSWORD.format("AOL", "under Account Security"),
    ),
    Provider(
        "imap.fastmail.com",
        "fastmail.com fastmail.fm",
        _APP_PASSWORD.format("Fastmail", "under Settings > Privacy & Security"),
    ),
    Provider("imap.gmx.net", "gmx.de gmx.net gmx.at gmx.ch", _ALLOW_IMAP.format("GMX")),
    Provider("imap.gmx.com", "gmx.com gmx.co.uk gmx.es gmx.fr gmx.us", _ALLOW_IMAP.format("GMX")),
    Provider("imap.web.de", "web.de", _ALLOW_IMAP.format("WEB.DE"), signs_in_by_name=True),
    Provider("imap.zoho.com", "zoho.com zohomail.com", _ALLOW_IMAP.format("Zoho")),
    Provider("imap.yandex.com", "yandex.com yandex.ru", _APP_PASSWORD.format("Yandex", "in Yandex ID")),
    Provider("imap.mailbox.org", "mailbox.org", "With two-factor sign-in, it takes only an app password."),
    Provider("posteo.de", "posteo.de posteo.at posteo.ch posteo.com posteo.eu posteo.net posteo.org"),
    Provider(
        "127.0.0.1",
        "proton.me protonmail.com protonmail.ch pm.me",
        "Proton needs its Bridge. Use the password that Bridge shows, and its certificate as --ca-file.",
        port=1143,
        security="starttls",
    ),
)


def provider_for(address: str, host: str | None) -> Provider | None:
    """A host that is known decides, since a provider also serves other people's domains."""
    domain = address.rpartition("@")[2].lower()
    by_domain = next((provider for provider in PROVIDERS if domain in provider.domains.split()), None)
    if host is None or (by_domain and by_domain.is_at(host)):
        return by_domain
    return next((known for known in PROVIDERS if known.port == 993 and known.is_at(host)), None)
