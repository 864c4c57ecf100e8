"""Where a CI job gets git automaton from. Never a bare name, which on a package index could be a stranger's."""

from __future__ import annotations

import json
from importlib import metadata
from urllib.parse import SplitResult, urlsplit

from gitflow_agent.rules.errors import Refusal

_HINT = "give `--source git+https://HOST/PATH@COMMIT`, or the https address of a wheel"
_SCHEMES = ("https", "file", "git+https", "git+ssh", "git+file")


def checked_source(source: str) -> str:
    """A relative path would lie in the pull request's reach, and `$` is expanded by both hosts."""
    try:
        parts = urlsplit(source)
    except ValueError:
        parts = urlsplit("")
    if parts.netloc != _public(parts).netloc or parts.query:
        message = "the source has credentials or a query in it, which would be committed with the job"
        raise Refusal("bad_source", message, _HINT)
    if not (parts.scheme in _SCHEMES or source.startswith("/")) or "$" in source or not source.isprintable():
        raise Refusal("bad_source", f"`{source}` is not an address that a CI job can safely install from", _HINT)
    is_repository = parts.scheme == "https" and parts.path.partition("@")[0].endswith(".git")
    return f"git+{source}" if is_repository else source


def own_source() -> str:
    """The very commit or archive that this program was installed from."""
    try:
        origin = json.loads(metadata.distribution("gitflow-agent").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    parts = _public(urlsplit(origin.get("url", "")))
    is_remote = parts.scheme in ("https", "ssh") and not parts.query
    folder = f"subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else ""
    if is_remote and origin.get("vcs_info", {}).get("vcs") == "git":
        return checked_source(_with_fragment(f"git+{parts.geturl()}@{origin['vcs_info']['commit_id']}", folder))
    if is_remote and (digest := origin.get("archive_info", {}).get("hashes", {}).get("sha256")):
        return checked_source(_with_fragment(parts.geturl(), f"sha256={digest}", folder))
    raise Refusal("no_source", "this git automaton was not installed from an address that a CI job could use", _HINT)


def _public(parts: SplitResult) -> SplitResult:
    """Without credentials. The user name of an SSH address is none."""
    user, _, host = parts.netloc.rpartition("@")
    name = user.partition(":")[0] if parts.scheme.endswith("ssh") else ""
    return parts._replace(netloc=f"{name}@{host}" if name else host)


def _with_fragment(url: str, *fields: str) -> str:
    fragment = "&".join(filter(None, fields))
    return f"{url}#{fragment}" if fragment else url
