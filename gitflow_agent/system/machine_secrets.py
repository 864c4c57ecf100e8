"""The secret values of this machine: those of its environment, and of `.env` files."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.system.environment import automaton_home
from gitflow_agent.system.files import read_if_present
from gitflow_agent.system.token_formats import Credential, is_made_up, is_reference, looks_random, url_passwords

SHORTEST = 8
"""A shorter value would be met in ordinary text."""
_LONG = 16
_FILE_LIMIT = 1024 * 1024
_FOLDER_DEPTH = 3
_NAMES_LISTED = 2000
_NOT_THE_PROJECTS = ("node_modules", "vendor", "venv", "target", "dist", "build", "__pycache__")
_TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")
# A line that is commented out often holds a key that still works.
_ASSIGNMENT = (
    r"""(?m)^[ \t#]*+(?:export[ \t]++)?([A-Za-z_][\w.-]*+)[ \t]*+=[ \t]*+"""
    r"""(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|([^\r\n]*))"""
)
_SECRET_ENDINGS = (
    *("PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "_PWD", "SECRET", "TOKEN", "_PAT"),
    *("APIKEY", "API_KEY", "SECRET_KEY", "ACCESS_KEY", "PRIVATE_KEY", "MASTER_KEY", "ENCRYPTION_KEY"),
)
_SUSPECT_WORDS = {
    *("KEY", "KEYS", "APIKEY", "TOKEN", "TOKENS", "SECRET", "SECRETS", "PASSWORD", "CREDENTIAL", "CREDENTIALS"),
    *("AUTH", "AUTHORIZATION", "JWT", "HEADERS", "WEBHOOK", "SALT", "CONNECTION"),
}
_PUBLIC_WORDS = {"PUBLIC", "PUBLISHABLE", "FINGERPRINT"}
_PUBLIC_ENDINGS = ("_ID", "_FILE", "_PATH", "_DIR", "_SOCK", "_NAME", "GPG_KEY", "GPG_KEYS", "CACHE_KEY")
_STOCK_WORDS = {
    *("password", "passw", "pass", "secret", "token", "key", "admin", "root", "user", "postgres", "mysql", "redis"),
    *("test", "testing", "dev", "development", "local", "default", "change", "fake", "none", "supersecret"),
}
_FILE_ENDINGS = (".json", ".pem", ".key", ".pub", ".txt", ".p12", ".yml", ".yaml")


class MachineSecret(NamedTuple):
    value: str
    kind: str

    def occurrences(self, text: str) -> Iterator[Credential]:
        """A short value counts only as a word of its own."""
        start = text.find(self.value)
        while start >= 0:
            end = start + len(self.value)
            is_in_a_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
            if len(self.value) >= _LONG or not is_in_a_word:
                yield Credential(start, self.value, self.kind)
            start = text.find(self.value, end)


def machine_secrets(work_trees: Iterable[Path]) -> list[MachineSecret]:
    files = [Path(automaton_home()) / "schedule.env", *(file for root in work_trees for file in _env_files(root))]
    found = [secret for name, value in os.environ.items() for secret in _secrets(name, value, "the environment")]
    for file in files:
        assignments = _assignments(file)
        # What was copied from the project's template, and never changed, is no secret.
        templates = [file.with_name(f".env{ending}") for ending in _TEMPLATE_ENDINGS] if assignments else []
        copied = {pair for template in templates for pair in _assignments(template)}
        for name, value in assignments:
            if (name, value) not in copied:
                found += _secrets(name, value, str(file))
    return found


def _secrets(name: str, value: str, source: str) -> Iterator[MachineSecret]:
    for password in url_passwords(value):
        from urllib.parse import unquote

        for spelling in dict.fromkeys([password.value, unquote(password.value)]):
            # A development database often has one word for its name, its user and its password.
            if _could_be_secret(spelling) and (value.count(password.value) == 1 or looks_random(spelling)):
                yield MachineSecret(spelling, f"the password in {name} of {source}")
    for part in _secret_parts(name.upper(), value.strip()):
        yield MachineSecret(part, f"the value of {name} in {source}")


def _secret_parts(name: str, value: str) -> list[str]:
    """Some names always hold a secret. Under others, such as SORT_KEY, only what looks random is one."""
    words = set(name.split("_"))
    is_certain = name.endswith(_SECRET_ENDINGS)
    is_suspect = words & _SUSPECT_WORDS and not name.endswith(_PUBLIC_ENDINGS)
    if not (is_certain or is_suspect) or words & _PUBLIC_WORDS or not _could_be_secret(value):
        return []
    random_parts = [part for part in re.findall(r"[A-Za-z0-9+_-]{16,}", value) if looks_random(part)]
    is_one_key = re.fullmatch(r"[\w+/=:-]{16,}", value) and "://" not in value and looks_random(value)
    return list(dict.fromkeys([value, *random_parts])) if is_certain or is_one_key else random_parts


def _could_be_secret(value: str) -> bool:
    is_public_key = value.startswith(("ssh-", "ecdsa-", "sk-ssh-", "sk-ecdsa-")) and " AAAA" in value
    if len(value) < SHORTEST or is_public_key or is_reference(value) or _is_path(value):
        return False
    # Among all the lines of a key, one may look made up by chance.
    if is_made_up(value[:64]) or len(set(value)) < 4:
        return False
    if looks_random(value):
        return True
    is_plain = re.fullmatch(r"[A-Za-z][a-z_.-]*|[A-Z_]+|\d+", value)
    if is_plain and (len(value) < _LONG or "password" in value.lower()):
        return False
    words = [word for word in re.findall(r"[a-z]+", value.lower()) if len(word) > 2]
    stock = [word for word in words if word in _STOCK_WORDS]
    return not (stock and (is_plain or stock == words))


def _is_path(value: str) -> bool:
    # One in 64 keys in base64 begins with a slash.
    is_base64 = re.fullmatch(r"[A-Za-z0-9+/=]{32,}", value) and looks_random(value)
    return value.endswith(_FILE_ENDINGS) or (value.startswith(("/", "~/", "./", "../", "op://")) and not is_base64)


def _assignments(file: Path) -> list[tuple[str, str]]:
    """Takes what it can: the file belongs to other programs. A password manager's pipe would keep us waiting."""
    if os.path.isfile(file):
        with suppress(OSError):
            text = (read_if_present(file, _FILE_LIMIT) or b"").decode("utf-8-sig", errors="replace")
            return [
                (name, double or single or bare.replace("\t", " ").partition(" #")[0].strip())
                for name, double, single, bare in re.findall(_ASSIGNMENT, text)
            ]
    return []


def _env_files(root: Path) -> Iterator[Path]:
    """All at the top. Below it, nearest first, as far as a write can afford to look."""
    folders = deque([(str(root), 0)])
    room = _NAMES_LISTED
    while folders and room > 0:
        folder, depth = folders.popleft()
        entries = _listing(folder, room if depth else None)
        if depth:
            room -= len(entries) + 1
        for entry in entries:
            name = entry.name
            if name.startswith((".env.", ".envrc", ".dev.vars")) or name.endswith(".env"):
                if not name.endswith(_TEMPLATE_ENDINGS):
                    yield Path(entry.path)
            elif depth < _FOLDER_DEPTH and entry.is_dir(follow_symlinks=False) and _is_the_projects(name):
                folders.append((entry.path, depth + 1))


def _is_the_projects(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _NOT_THE_PROJECTS


def _listing(folder: str, limit: int | None) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, limit))
    except OSError:
        return []
