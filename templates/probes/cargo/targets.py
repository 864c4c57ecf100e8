"""`cargo test`: builds only the targets that are asked for, and has cargo start their tests through us."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path
from typing import NamedTuple

from records import FOLDER, LISTING, NARROWED, follow, from_root, has_chosen, has_chosen_doctests, write

_WITH_VALUE = {"-p", "--package", "--exclude", "-F", "--features", "-j", "--jobs", "--profile", "--target", "-Z", "-C"}
_WITH_VALUE |= {"--target-dir", "--manifest-path", "--message-format", "--color", "--config", "--lockfile-path"}
_CHOOSES_TARGETS = re.compile(r"--(lib|bins?|examples?|test|bench(es)?|doc)(=.*)?")
_UNBUILT = re.compile(
    r'could not compile `(.+?)`(?: \((lib|bin|test|example|bench|build script)(?: "(.+?)")?( test)?\))?'
)
_UNAVAILABLE = re.compile(
    r"no \w+ target named `(.+?)`|target `(.+?)` in package .* requires the features|no (lib)rary targets"
)
_DENIED_LINT = re.compile(r"#!?\[(deny|forbid)\(|`-D [\w-]+`")
_LENIENT = os.path.join(FOLDER, "lenient")


class Target(NamedTuple):
    package: str
    kind: str
    name: str
    crate: str
    is_tested: bool

    @property
    def option(self):
        return "--lib" if self.kind == "lib" else f"--{self.kind}={self.name}"


class Attempt:
    """One run of cargo, and what it said about building."""

    def __init__(self, command, **variables):
        self.unbuilt = []
        self.unavailable = set()
        self.denies_a_lint = False
        self.is_testing = False
        self.code = follow(command, self._read, env={**os.environ, **variables})

    def _read(self, text):
        if self.is_testing:
            return
        text, *tests = re.split(r"(?m)^ *Finished ", re.sub(r"\x1b\[[0-9;]*m", "", text), maxsplit=1)
        self.is_testing = bool(tests)
        self.unbuilt += _UNBUILT.findall(text)
        self.unavailable |= {"".join(names) for names in _UNAVAILABLE.findall(text)}
        self.denies_a_lint |= bool(_DENIED_LINT.search(text))


def _plain_words(words):
    """The subcommand, and the filter if there is one."""
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if before not in _WITH_VALUE and not word.startswith(("-", "+"))]


def _value(words, option):
    pairs = zip(["", *words], words, strict=False)
    values = (word.removeprefix(f"{option}=") for before, word in pairs if option in (before, word.partition("=")[0]))
    return next((value for value in values if value != option), None)


def _has_own_runner(words):
    """Cargo takes only one. A project's own, such as an emulator, matters more than ours."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    folders = [*(folder / ".cargo" for folder in (Path.cwd(), *Path.cwd().parents)), home]
    paths = [folder / name for folder in folders for name in ("config", "config.toml")]
    configs = [tomllib.loads(path.read_text()) for path in paths if path.is_file()]
    targets = [name for config in configs for name, table in config.get("target", {}).items() if "runner" in table]
    targets += [match[1].lower() for name in os.environ if (match := re.fullmatch("CARGO_TARGET_(.+)_RUNNER", name))]
    is_cross = _value(words, "--target") or os.environ.get("CARGO_BUILD_TARGET")
    is_cross = is_cross or any("target" in config.get("build", {}) for config in configs)
    native = ("cfg(", os.uname().machine.replace("arm64", "aarch64"))
    return any(is_cross or name.startswith(native) for name in targets) or "runner" in (_value(words, "--config") or "")


def _workspace(words):
    """Its folder and its targets, or None if cargo cannot read it."""
    command = [
        "cargo",
        *(word for word in words[:1] if word.startswith("+")),
        "metadata",
        "--no-deps",
        "--format-version=1",
    ]
    if manifest := _value(words, "--manifest-path"):
        command.append(f"--manifest-path={manifest}")
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        return None
    metadata = json.loads(done.stdout)
    targets = []
    for package in metadata["packages"]:
        for target in package["targets"]:
            kind = target["kind"][0].replace("custom-build", "build script")
            kind = kind if kind in ("bin", "test", "example", "bench", "build script") else "lib"
            targets.append(Target(package["name"], kind, target["name"], from_root(target["src_path"]), target["test"]))
    return metadata["workspace_root"], targets


def compile_leniently(command):
    """A mutant leaves a variable unused, which `deny(warnings)` refuses. Unlike RUSTFLAGS, this rebuilds nothing."""
    if not any(word.startswith("--cap-lints") for word in command):
        with open(_LENIENT, "a") as file:
            file.writelines(os.path.abspath(word) + "\n" for word in command if word.endswith(".rs"))
        command = [*command, "--cap-lints=warn"]
    os.execvp(command[0], command)


def _attempt(command):
    attempt = Attempt(command)
    if NARROWED and attempt.unbuilt and attempt.denies_a_lint:
        attempt = Attempt(command, RUSTC_WRAPPER=os.path.join(FOLDER, "tools", "rustc"))
        # Or a full run would take for built what does not build.
        for source in Path(_LENIENT).read_text().splitlines() if os.path.exists(_LENIENT) else ():
            os.utime(source)
    return attempt


def _record_unbuilt(attempt, targets):
    """The targets that did not compile. None of them, if it was code that the others need too."""
    unbuilt = set()
    stops_all = False
    for package, kind, name, as_test in attempt.unbuilt:
        own = [target for target in targets if target.package == package]
        found = [target for target in own if target.kind == kind and name in ("", target.name)] or own[:1]
        write(id=found[0].crate if found else package, outcome="failed", unbuilt=True, whole=True)
        unbuilt.update(found)
        stops_all |= not (as_test or kind in ("test", "example", "bench"))
    return set() if stops_all else unbuilt


def _run_targets(command, after, wanted, targets):
    """One that does not compile, or that the check does not include, must not stop the others."""
    code = 0
    while wanted:
        attempt = _attempt([*command, *sorted({target.option for target in wanted}), *after])
        options = {target.option for target in _record_unbuilt(attempt, targets)}
        absent = {each.option for each in wanted if attempt.unavailable & {each.name, each.kind}}
        code = code if absent else code or attempt.code
        rest = [target for target in wanted if target.option not in options | absent]
        if rest == wanted:
            break
        wanted = rest
    return code


def run_cargo(words):
    end = words.index("--") if "--" in words else len(words)
    own = words[:end]
    after = words[end:]
    subcommand, *filters = _plain_words(own) or [""]
    if NARROWED and (subcommand == "clippy" or (subcommand == "fmt" and "--check" in words)):
        return 0
    runs_tests = subcommand in ("test", "t") and not {"--no-run", "--list", "--help", "-h"} & set(words)
    workspace = runs_tests and _workspace(own)
    if not workspace or _has_own_runner(own):
        os.execvp("cargo", ["cargo", *words])
    folder, targets = workspace
    write()
    tools = os.path.join(FOLDER, "tools")
    os.environ.update(AUTOMATON_WORKSPACE=folder, AUTOMATON_RUSTDOC=os.environ.get("RUSTDOC", ""))
    os.environ["RUSTDOC"] = os.path.join(tools, "rustdoc")
    runner = f"target.'cfg(all())'.runner=[{json.dumps(os.path.join(tools, 'binary'), ensure_ascii=False)}]"
    command = ["cargo", *(word for word in own if word != "--no-fail-fast"), "--no-fail-fast", "--config", runner]
    if not NARROWED or any(map(_CHOOSES_TARGETS.fullmatch, own)):
        attempt = _attempt([*command, *after])
        _record_unbuilt(attempt, targets)
        return attempt.code
    groups = {"--all-targets", "--tests"} & set(own)
    command = [word for word in command if word not in groups]
    tested = [each for each in targets if each.is_tested or ("--all-targets" in groups and each.kind != "build script")]
    code = _run_targets(command, after, [each for each in tested if LISTING or has_chosen(each.crate)], targets)
    if (LISTING or has_chosen_doctests()) and not (groups or filters) and any(each.kind == "lib" for each in targets):
        attempt = _attempt([*command, "--doc", *after])
        _record_unbuilt(attempt, targets)
        code = code if attempt.unavailable else code or attempt.code
    return code
