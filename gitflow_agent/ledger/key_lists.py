"""Public keys as people have them: a `.pub` file, a forge's list of a user's keys, or `authorized_keys`."""

from __future__ import annotations

import base64
import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from gitflow_agent.ledger.signatures import key_text
from gitflow_agent.rules.errors import Refusal

KEY_HINT = "give keys in OpenSSH's format, one on each line, as in a .pub file; `ssh-keygen -t ed25519` makes one"
_KIND = r"ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+|sk-(?:ssh-ed25519|ecdsa-sha2-nistp256)@openssh\.com"
_OPTION = r'[\w-]+(?:="(?:\\"|[^"])*+")?'
_LINE = re.compile(
    rf"(?:(?P<options>{_OPTION}(?:,{_OPTION})*)\s+)??(?P<kind>{_KIND})\s+(?P<data>\S+)(?:\s+(?P<comment>.*))?"
)
_ANY_KEY = re.compile(r"(?:ssh-|ecdsa-)[\w@.-]{1,60}\s+AAAA")


def count_keys(text: str) -> int:
    return len(_ANY_KEY.findall(text))


def parse_key_list(text: str, name: str) -> list[str]:
    """Each key once, without options and comment. No refusal quotes a line: the file may be a secret."""
    keys = []
    for number, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        # Files that were joined have a byte-order mark in the middle.
        line = written.removeprefix("\ufeff").strip()
        if line and not line.startswith("#"):
            keys.append(_parse_line(line, f"line {number} of {name}"))
    if not keys:
        raise Refusal("bad_key", f"{name} holds no SSH key", KEY_HINT)
    return list(dict.fromkeys(keys))


def _parse_line(line: str, place: str) -> str:
    found = _LINE.fullmatch(line)
    if found is None:
        raise Refusal("bad_key", f"{place} is not an SSH key of a kind that git signs with", KEY_HINT)
    if count_keys(line[found.start("kind") :]) > 1:
        raise Refusal("bad_key", f"{place} holds more than one key", "put each key on a line of its own")
    if "cert-authority" in re.sub(r'=".*?"', "", found["options"] or "").lower().split(","):
        raise Refusal("bad_key", f"{place} is a certificate authority, not a person's key", "take that line out")
    try:
        load_ssh_public_key(f"{found['kind']} {found['data']}".encode())
        return key_text(base64.b64decode(found["data"], validate=True))
    except (ValueError, UnsupportedAlgorithm, NotImplementedError):
        raise Refusal("bad_key", f"{place} is not an SSH key: it is cut short or damaged", "copy it again") from None
