"""Running code that an agent wrote: it can write only to its own folder, and sees no keys and no other projects."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Event
from typing import Literal

from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.system.credentials import secret_places
from gitflow_agent.system.processes import Finished, run_bounded
from gitflow_agent.system.shell import POSIX_SHELL
from gitflow_agent.system.toolchains import (
    cold_caches,
    is_within,
    layered_caches,
    links_on_the_way,
    needed_places,
    personal_places,
    private_caches,
)

Access = Literal["write", "read", "overlay", "hide", "empty", "link"]
"""How a path appears inside. An overlay takes writes and forgets them, and a link is made anew."""

_SEATBELT = "/usr/bin/sandbox-exec"
_KEYCHAIN_SERVICES = ("com.apple.secd", "com.apple.security.keychaind", "com.apple.security.agent")
_TLS_SERVICE = "com.apple.SecurityServer"
"""Certificates are checked through it. It also unlocks the older kind of keychain, whose files are hidden."""
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
# These hold the sockets of key agents, terminals, Docker and the session bus, and a read-only mount stops no socket.
_EMPTIED = ("/tmp", "/var/tmp", "/run")
_KEPT_IN_RUN = ("systemd/resolve", "resolvconf", "NetworkManager", "current-system", "postgresql", "mysqld")
_RESOLVER = Path("/etc/resolv.conf")
"""Under WSL, a link into /mnt."""
_CACHE_VARIABLES = (
    *("CCACHE_DIR", "COMPOSER_CACHE_DIR", "GOCACHE", "GOLANGCI_LINT_CACHE", "GRADLE_USER_HOME", "npm_config_cache"),
    *("PIP_CACHE_DIR", "PRE_COMMIT_HOME", "UV_CACHE_DIR", "ZIG_GLOBAL_CACHE_DIR"),
    *("BUNDLE_USER_CACHE", "HEX_HOME", "NUGET_PACKAGES", "NUGET_HTTP_CACHE_PATH"),
)


@dataclass(frozen=True)
class SandboxRunner:
    """A `CheckRunner`. Of two paths that overlap, the rule for the deeper one counts."""

    env: Mapping[str, str]
    cache: Path
    """For build tools, where their own caches are read-only. Nothing outside the sandbox may run what is in it."""
    hidden: tuple[Path, ...] = ()
    """Besides the usual places of secrets."""
    read_only: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    stand_ins: tuple[tuple[Path, Path], ...] = ()
    """Files, each with a copy to be seen in its place. Only bubblewrap can do that."""
    scratch_copies: tuple[tuple[Path, Path], ...] = ()
    """Folders, each with another to be seen and written to in its place. Only bubblewrap can do that."""
    checkout: Path | None = None
    """The project's own folder, whose neighbours are hidden."""
    tools: tuple[Path, ...] = ()
    """Readable wherever they are, with what they lead to."""
    settings_text: str = ""
    """The person's own settings and scripts. What they name is readable."""
    is_persons_command: bool = True
    """Otherwise an agent chose its words, and naming a place does not make it readable."""
    network: bool = True
    """Without it, the command can still reach servers that it starts on loopback."""
    stop: Event | None = None
    shared_caches: Mapping[str, str] = field(default_factory=dict)
    """Variables that name a `writable` folder, which a tool uses in place of `cache`."""

    def __call__(self, command: str, folder: Path, seconds: float) -> Finished:
        folder = folder.resolve()
        if require_sandbox() == "bubblewrap":
            return self._run_in_bubblewrap(command, folder, seconds)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            env = {**self.env, **self._cache_variables(), "TMPDIR": scratch}
            profile = self.seatbelt_profile(command, folder, Path(scratch))
            return run_bounded([_SEATBELT, *profile, POSIX_SHELL, "-c", command], folder, env, seconds, self.stop)

    def _run_in_bubblewrap(self, command: str, folder: Path, seconds: float) -> Finished:
        env = {**self.env, "TMPDIR": "/tmp"}
        home = Path.home().resolve()
        rules = _each(_existing(map(Path, _EMPTIED)), "empty")
        brought_back = _brought_back("\n".join([command, *env.values(), *map(str, (folder, *self.read_only))]))
        rules |= brought_back

        def is_emptied(path: Path) -> bool:
            is_temporary = is_within(path.parent, [Path("/tmp"), Path("/var/tmp")])
            return is_temporary and not is_within(path, brought_back) and not _contains_socket(path)

        is_own_folder = home.is_dir() and home != home.parent and str(home) not in _EMPTIED
        has_overlays = is_own_folder and _can_overlay(home)
        for path, rule in self._personal_rules(command, folder, is_emptied).items():
            is_overlaid = has_overlays and rule == "read" and path.is_dir() and is_within(path, [home])
            rules[path] = "overlay" if is_overlaid else rule
        caches = self._cache_variables()
        if has_overlays:
            # Only the home folder is overlaid, so a cache that the person has put elsewhere would be read-only.
            elsewhere = [name for name in caches if name in env and not is_within(Path(env[name]), [home])]
            # An overlay forgets what is written to it, so an empty cache would be filled anew for each command.
            caches = {name: caches[name] for name in (*elsewhere, *cold_caches(env))}
        env |= caches
        rules |= self._rules(folder, self.cache) if caches else self._rules(folder)
        sources = {path.resolve(): copy for path, copy in self.scratch_copies}
        rules |= _each(sources, "write")
        mounts = [word for path in _outermost_first(rules) for word in _mount(path, rules[path], sources.get(path))]
        mounts += [word for path, copy in self.stand_ins for word in ("--ro-bind", str(copy), os.path.realpath(path))]
        options = [*_ISOLATION, *_SYSTEM, *mounts, "--chdir", str(folder)]
        if self.network:
            options.append("--share-net")
        return run_bounded([_bubblewrap(), *options, POSIX_SHELL, "-c", command], folder, env, seconds, self.stop)

    def seatbelt_profile(self, command: str, folder: Path, scratch: Path) -> list[str]:
        """Arguments of `sandbox-exec`. Later rules win, and paths go in as parameters, so that none needs quoting."""
        personal = {path: rule for path, rule in self._personal_rules(command, folder).items() if rule != "link"}
        rules = personal | self._rules(folder, self.cache, scratch)
        lines = ["(version 1)", "(allow default)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))']
        # Either could have a program started outside the sandbox.
        lines += ["(deny appleevent-send)", "(deny lsopen)"]
        services = _KEYCHAIN_SERVICES if self.network else (*_KEYCHAIN_SERVICES, _TLS_SERVICE)
        lines += [f'(deny mach-lookup (global-name "{name}"))' for name in services]
        lines += ["(deny network-outbound (remote unix-socket))"]
        if self.network:
            lines += ['(allow network-outbound (literal "/private/var/run/mDNSResponder"))']
        else:
            lines += ["(deny network-outbound)", '(allow network-outbound (remote ip "localhost:*"))']
        # An operation that is named beats a wildcard, whatever the order.
        forms = {
            "write": "(allow file-read* file-read-data file-write* network-outbound {0})",
            "read": "(allow file-read* file-read-data {0}) (deny file-write* {0})",
            "hide": "(deny file-read-data file-write* {0})",
        }
        paths = _outermost_first(rules)
        lines += [forms[rules[path]].format(f'(subpath (param "P{n}"))') for n, path in enumerate(paths)]
        return [*(word for n, path in enumerate(paths) for word in ("-D", f"P{n}={path}")), "-p", "\n".join(lines)]

    def _personal_rules(
        self, command: str, folder: Path, is_emptied: Callable[[Path], bool] = lambda path: False
    ) -> dict[Path, Access]:
        """Hides the places where people keep their own files, and brings back what the command needs of them.

        What it needs is also brought back where `is_emptied` says that it would be missing.
        """
        places = personal_places(self.checkout)
        words = f"{self.settings_text}\n{command if self.is_persons_command else ''}"
        needed = needed_places(self.env, words, (*self.tools, _RESOLVER), _existing([folder, *self.writable]))
        secret = _existing([*secret_places(), *self.hidden])
        rules = _each(places, "hide")
        shown: list[Path] = []
        for path in _outermost_first(set(_existing(needed)) - set(places)):
            # Naming a folder that holds a home folder must not show that home folder.
            if (
                (is_within(path, places) or is_emptied(path))
                and not is_within(path, [*shown, *secret])
                and not is_within(Path.home(), [path])
            ):
                rules[path] = "read"
                shown.append(path)
        given = [folder, *self.read_only, *self.writable]
        visible = [*shown, *secret, *_existing(given)]
        links = {
            link for path in (Path.home(), *needed, *given) if os.path.exists(path) for link in links_on_the_way(path)
        }
        missing_links = (link for link in links if is_within(link, places) or is_emptied(link))
        hidden_links = [link for link in missing_links if not is_within(link, visible)]
        return rules | _each(hidden_links, "link")

    def _rules(self, folder: Path, *scratch: Path) -> dict[Path, Access]:
        return (
            _each(_existing([*self.read_only, folder / ".git", folder / ".jj"]), "read")
            | _each(_existing([*secret_places(), *private_caches(), *self.hidden]), "hide")
            | _each(_existing([*self.writable, *scratch, folder]), "write")
        )

    def _cache_variables(self) -> dict[str, str]:
        self.cache.mkdir(parents=True, exist_ok=True)
        moved = {name: str(self.cache / name.lower()) for name in _CACHE_VARIABLES}
        layered = layered_caches(self.cache, _existing(self.writable))
        return (
            moved | {name: value for name, value in layered.items() if name not in self.env} | dict(self.shared_caches)
        )


def has_sandbox() -> bool:
    return not _problem(_SEATBELT if sys.platform == "darwin" else _bubblewrap())


def require_sandbox() -> str:
    """The name of the sandbox, which has been seen to run."""
    if problem := _problem(_SEATBELT if sys.platform == "darwin" else _bubblewrap()):
        opt_out = "to go without, pass --no-sandbox or set `sandbox.enabled = false` in your own config.toml"
        remedy = "install bubblewrap and let it make user namespaces; " if sys.platform == "linux" else ""
        message = f"checks run code that an agent wrote, and there is no sandbox for them: {problem}"
        raise EnvironmentFault("no_sandbox", message, remedy + opt_out)
    return "sandbox-exec" if sys.platform == "darwin" else "bubblewrap"


def _bubblewrap() -> str:
    return shutil.which("bwrap") or "bwrap"


@cache
def _problem(program: str, *options: str) -> str:
    """Being installed proves nothing: containers and AppArmor often forbid what a sandbox needs."""
    basics = ("-p", "(version 1) (allow default)") if program == _SEATBELT else (*_ISOLATION, *_SYSTEM)
    try:
        command = [program, *basics, *options, POSIX_SHELL, "-c", ":"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except FileNotFoundError:
        return f"{program} is not installed"
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return ""
    return os.fsdecode(done.stderr).strip() or f"{program} exited with {done.returncode}"


def _can_overlay(home: Path) -> bool:
    """Takes bubblewrap 0.11, and a home folder with no mount inside it."""
    return not _problem(_bubblewrap(), *_mount(home, "overlay"))


def _brought_back(mentions: str) -> dict[Path, Access]:
    """Of the temporary folders, what the command is pointed at, unless it holds a socket."""
    named = set(map(Path, re.findall(r"(?:/var)?/tmp/[\w@+-][^/\s:;'\"]*", mentions)))
    paths = [path for path in named if not _contains_socket(path)] + [Path("/run", name) for name in _KEPT_IN_RUN]
    return {path: "link" if path.is_symlink() else "read" for path in paths if os.path.exists(path)}


def _contains_socket(path: Path) -> bool:
    try:
        return path.is_socket() or (path.is_dir() and any(each.is_socket() for each in path.iterdir()))
    except OSError:
        return True


def _mount(path: Path, rule: Access, source: Path | None = None) -> list[str]:
    name = str(path)
    if rule == "link":
        return ["--symlink", os.readlink(name), name]
    if rule == "overlay":
        return ["--overlay-src", name, "--tmp-overlay", name]
    if rule in ("read", "write"):
        return ["--ro-bind" if rule == "read" else "--bind", str(source or path), name]
    # A plain bind would forbid opening the device, and tools fail on a settings file that they cannot open.
    return ["--tmpfs", name] if path.is_dir() else ["--dev-bind", os.devnull, name]


def _each(paths: Iterable[Path], access: Access) -> dict[Path, Access]:
    return dict.fromkeys(paths, access)


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths if os.path.exists(path)]


def _outermost_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.parts)
