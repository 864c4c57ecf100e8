"""Credentials that their form gives away: providers' tokens and private keys."""

import re
import time
from collections.abc import Iterator
from typing import NamedTuple


class Credential(NamedTuple):
    start: int
    value: str
    kind: str
    """What a refusal calls it, in place of the value."""

    @property
    def end(self) -> int:
        return self.start + len(self.value)


class _Format(NamedTuple):
    kind: str
    prefixes: str
    """Separated by spaces. A pattern is compiled only for a text that has its prefix, which keeps writes quick."""
    rest: str
    """It either takes all that it has read or reads a bounded stretch, so that matching stays linear."""


_FORMATS = (
    _Format("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{36,}"),
    _Format("a GitHub token", "github_pat_", r"\w{82,}"),
    _Format("a GitLab token", "glpat- gldt- glrt- glptt- glcbt- gloas- glagent- glsoat-", r"[\w-]{20,}(?:\.\w+)*"),
    _Format("an Anthropic key", "sk-ant-", r"[\w-]{80,}"),
    _Format("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{48,}"),
    _Format("an OpenRouter key", "sk-or-v1-", r"[0-9a-f]{64}"),
    _Format("a model provider's key", "sk-", r"[A-Za-z0-9]{32,}"),
    _Format("a Groq key", "gsk_", r"[A-Za-z0-9]{52}"),
    _Format("a Perplexity key", "pplx-", r"[A-Za-z0-9]{48}"),
    _Format("a Hugging Face token", "hf_", r"[A-Za-z0-9]{34}\b"),
    _Format("an AWS access key", "AKIA ASIA", r"[A-Z2-7]{16}\b"),
    _Format("an Amazon Bedrock key", "ABSK", r"[A-Za-z0-9+/]{109,269}+(?![A-Za-z0-9+/])"),
    _Format("a Google API key", "AIza", r"[\w-]{35}(?![\w+/-])"),
    _Format("a Google client secret", "GOCSPX-", r"[\w-]{28}"),
    _Format("an Azure storage key", "AccountKey=", r"[A-Za-z0-9+/]{86}=="),
    _Format("a Slack token", "xoxb- xoxp- xoxe- xapp-", r"\d[A-Za-z0-9-]{30,}"),
    _Format("a Slack webhook", "hooks.slack.com/services/", r"[A-Za-z0-9/]{43,}"),
    _Format("a Stripe key", "sk_live_ rk_live_", r"[A-Za-z0-9]{24,}"),
    _Format("an npm token", "npm_", r"[A-Za-z0-9]{36}\b"),
    _Format("a PyPI token", "pypi-AgE", r"[\w-]{60,}"),
    _Format("a RubyGems key", "rubygems_", r"[0-9a-f]{48}"),
    _Format("a Docker Hub token", "dckr_pat_", r"[\w-]{27,}"),
    _Format("a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", r"[0-9a-f]{64}"),
    _Format("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    _Format("a Shopify token", "shpat_ shpca_ shppa_ shpss_", r"[0-9a-f]{32}"),
    _Format("a Linear key", "lin_api_", r"[A-Za-z0-9]{40}"),
    _Format("a Sentry token", "sntryu_ sntrys_", r"[\w+/=]{64,}"),
    _Format("a Vault token", "hvs. hvb.", r"[\w-]{90,}"),
    _Format("a 1Password token", "ops_eyJ", r"[A-Za-z0-9+/]{250,}"),
    _Format("an age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
)
# The header alone is only talk about keys. A full line of the key must follow, however the lines are quoted.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----).){0,200}?"
    r"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{60,})(?:[\s\\\"',>#|-]{1,40}+[A-Za-z0-9+/=]{16,})*+"
)
_WEB_TOKEN = r"eyJ(?:(?<![\w-]eyJ)|(?<=\\[nrt]eyJ))[\w-]{10,}+\.(eyJ[\w-]{10,}+)\.[\w-]{20,}"
# It looks back from the first hyphen, since a pattern that begins with a fixed character is many times as quick.
_RECOVERY_CODE = r"-(?<=(?<![A-Z0-9-])([A-Z2-7]{4})-)[A-Z2-7]{4}(?:-[A-Z2-7]{4}){6}(?![\w-])"
_URL_PASSWORD = r"://[^\s:/@]{0,200}+:([^\s/@]{1,500}+)@"
_MADE_UP = (
    *("example", "sample", "placeholder", "redacted", "changeme", "dummy", "your-", "your_"),
    *("xxxxx", "0000000", "1234567", "abcdefg"),
)
_DISTINCT_CHARACTERS = 8
_RANDOM_PASSWORD_LENGTH = 12


def recognisable_credentials(text: str) -> Iterator[Credential]:
    yield from _tokens(text)
    if "PRIVATE KEY" in text:
        for match in re.finditer(_PRIVATE_KEY, text, re.DOTALL):
            if not is_made_up(match[1][:64]):
                yield Credential(match.start(), match[0], "a private key")
    if ".eyJ" in text:
        for match in re.finditer(_WEB_TOKEN, text, re.ASCII):
            if _has_yet_to_expire(match[1]):
                yield Credential(match.start(), match[0], "a JSON Web Token")
    if text.count("-") >= 7:
        for match in re.finditer(_RECOVERY_CODE, text):
            if len(set(match[0])) > _DISTINCT_CHARACTERS:
                yield Credential(match.start(1), match[1] + match[0], "a recovery code")
    for password in url_passwords(text):
        if len(password.value) >= _RANDOM_PASSWORD_LENGTH and looks_random(password.value):
            yield password


def url_passwords(text: str) -> Iterator[Credential]:
    if "://" in text and "@" in text:
        for match in re.finditer(_URL_PASSWORD, text):
            if not is_reference(match[1]):
                yield Credential(match.start(1), match[1], "a password in a URL")


def is_made_up(value: str) -> bool:
    """As manuals and templates write a secret."""
    lowered = value.lower()
    return any(mark in lowered for mark in _MADE_UP)


def is_reference(value: str) -> bool:
    """It stands for a secret that is kept elsewhere, as `${TOKEN}`, `<password>` and `%TOKEN%` do."""
    return bool(re.fullmatch(r"\$[A-Z0-9_]+|%\w+%|\$?[{(<\[].*[})>\]]", value))


def looks_random(value: str) -> bool:
    """Words that people join change between letters and digits, or to capitals, far less often."""
    if is_made_up(value) or len(set(value)) < _DISTINCT_CHARACTERS:
        return False
    changes = re.findall(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])", value)
    return len(changes) >= max(3, len(value) / 8)


def _tokens(text: str) -> Iterator[Credential]:
    # One character is found many times as quickly as a prefix, and a long text often lacks one of them.
    absent = {character for character in _PREFIX_CHARACTERS if character not in text}
    for kind, prefix, rest in _BY_PREFIX:
        if absent.isdisjoint(prefix) and prefix in text:
            # It begins a word, or follows an escape such as `\n` or `%20`.
            start = re.escape(prefix)
            begins = rf"{start}(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%[0-9A-F]{{2}}{start}))"
            for match in re.finditer(f"{begins}({rest})", text, re.ASCII):
                if not _is_example(match[1]):
                    yield Credential(match.start(), match[0], kind)


def _is_example(body: str) -> bool:
    is_words = re.fullmatch(r"[a-z]+(?:[_-][a-z0-9]+)+|[A-Z]+(?:[_-][A-Z0-9]+)+", body)
    # GitHub's manuals write their tokens in hexadecimal digits of both cases, which no provider issues.
    is_mixed_hex = re.fullmatch(r"[0-9a-fA-F]+", body) and not (body.islower() or body.isupper())
    # The key of Azure's storage emulator is the same everywhere.
    is_public = body.startswith("Eby8vdM02xNO")
    return bool(is_words or is_mixed_hex or is_public or is_made_up(body) or len(set(body)) < _DISTINCT_CHARACTERS)


def _has_yet_to_expire(claims: str) -> bool:
    """The tokens in manuals and old logs have expired, or name no time."""
    from base64 import urlsafe_b64decode

    whole_groups = claims[:-1] if len(claims) % 4 == 1 else claims
    expiry = re.search(rb'"exp": ?(\d{1,12})', urlsafe_b64decode(whole_groups + "=="))
    return expiry is not None and int(expiry[1]) > time.time()


_BY_PREFIX = [(each.kind, prefix, each.rest) for each in _FORMATS for prefix in each.prefixes.split()]
_PREFIX_CHARACTERS = set("".join(each.prefixes for each in _FORMATS))
