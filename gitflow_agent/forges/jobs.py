"""The CI jobs. People add their own steps to them, so once a file exists only its marked lines are ours to change."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.checkouts.excused import excuse_installed
from gitflow_agent.forges.gitlab_pipeline import MAIN, OURS, Pipeline
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.sharing import unpublished
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.events import DOCUMENT_LIMIT
from gitflow_agent.system.diagnosis import Diagnosis
from gitflow_agent.system.files import write_atomically
from gitflow_agent.system.templates import fill, read_text, shipped

NAMES = ("github", "gitlab")
_JOBS = {
    "github": {
        ".github/workflows/automaton-gate.yml": "github-gate.yml",
        ".github/workflows/automaton-checks.yml": "github-checks.yml",
    },
    "gitlab": {OURS: "gitlab-jobs.yml"},
}
_GITLAB_INCLUDE = "gitlab-main.yml"
_HEADER = "# Written by `git automaton connect`."
_MARKED = re.compile(r"^( *)(\w+): (.*?) +# set by connect[ \t]*$", re.MULTILINE)
_AT_THE_HOST = {
    "github": "on GitHub, require the checks `Trunk gate` and `Policy checks` for {trunk}",
    "gitlab": "on GitLab, turn on `Pipelines must succeed`, and set the CI/CD configuration file to "
    ".gitlab-ci.yml@GROUP/PROJECT:{trunk}, or a merge request can change these jobs",
}


class _Copy(NamedTuple):
    """The project's files at `ref`, or else in the work tree."""

    repository: Repository
    ref: str = ""

    def read(self, path: str) -> str:
        if not self.ref:
            return _read(self.repository, path)
        found = self.repository.objects.find(f"{self.ref}:{path}", DOCUMENT_LIMIT)
        return ((found and found.data) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def pipeline(self) -> Pipeline:
        listing = ("ls-tree", "-r", "--name-only", self.ref) if self.ref else ("ls-files", "-co", "--exclude-standard")
        paths = self.repository.run(listing[0], "-z", *listing[1:]).split("\0")
        return Pipeline(self.read, [path for path in paths if path.endswith((".yml", ".yaml"))])


def connect(ledger: Ledger, name: str, report_only: bool, source: str | None) -> list[str]:
    from gitflow_agent.forges.source import checked_source, own_source

    repository, trunk = ledger.repository, ledger.policy.trunk
    present = {path: _read_ours(repository, path, name) for path in _JOBS[name]}
    pinned = next((_setting(text, "AUTOMATON_SOURCE") for text in present.values() if text), "")
    if "$" in trunk:
        raise Refusal("bad_trunk", f"CI would take the `$` in {trunk} for a variable", "rename the trunk")
    texts = {"root": ledger.root, "trunk": trunk, "source": checked_source(source or pinned or own_source())}
    values = {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}
    values |= {"report_only": json.dumps(report_only), "label": " (report only)" * report_only}
    if name == "gitlab":
        pipeline = _Copy(repository).pipeline()
        pipeline.check_runs_for_merge_requests()
        wanted = (_setting(present[OURS], "stage"), "test", pipeline.stages[-1])
        values["stage"] = json.dumps(next(each for each in wanted if each in pipeline.stages), ensure_ascii=False)
    files = {path: _updated(present[path], fill(_template(each), values)) for path, each in _JOBS[name].items()}
    if name == "gitlab" and not _inside(repository, MAIN).exists():
        files[MAIN] = _template(_GITLAB_INCLUDE)
    changed = [path for path, text in files.items() if text != present.get(path)]
    for path in changed:
        _write(repository.root / path, files[path])
    excuse_installed(repository, changed)
    done = [f"wrote {path}" for path in changed] or [f"the {name} jobs are up to date"]
    if report_only:
        done.append(f"REPORT ONLY: they block nothing until you run `git automaton connect {name}` again")
    steps = _next_steps(ledger, name, changed, report_only)
    return done + [f"{number}. {step}" for number, step in enumerate(steps, 1)]


def uninstall(repository: Repository) -> list[str]:
    """Committed jobs are the team's, and edited ones somebody's work."""
    done = []
    jobs = {path: each for files in _JOBS.values() for path, each in files.items()}
    for path, template in {**jobs, MAIN: _GITLAB_INCLUDE}.items() if repository.project else ():
        text = _read(repository, path)
        is_untouched = _MARKED.sub("", text) == _MARKED.sub("", _template(template))
        is_needed = path == MAIN and (repository.root / OURS).exists()
        if is_untouched and not is_needed and not repository.run("ls-files", "--", path):
            (repository.root / path).unlink()
            with suppress(OSError):
                for folder in Path(path).parents[:-1]:
                    (repository.root / folder).rmdir()
            done.append(f"removed {path}")
        elif _HEADER in text:
            done.append(
                f"left {path}, which is committed or edited; remove it with `git rm` if the team is done with it"
            )
    return done


def examine(ledger: Ledger) -> list[Diagnosis]:
    """The host runs what its trunk holds. The work tree counts only for jobs that are on their way there."""
    repository, trunk, found = ledger.repository, ledger.policy.trunk, list[Diagnosis]()
    refs = [f"refs/remotes/{ledger.remote}/{trunk}", f"refs/heads/{trunk}"]
    copies = [_Copy(repository, ref) for ref in (next(filter(repository.resolve, refs), ""), "")]
    for name, paths in _JOBS.items() if repository.project else ():
        copy = next((each for each in copies if any(_HEADER in each.read(path) for path in paths)), None)
        found += [_diagnose(ledger, copy, name, path) for path in paths] if copy else []
    return found


def _diagnose(ledger: Ledger, copy: _Copy, name: str, path: str) -> Diagnosis:
    trunk, layer, text = ledger.policy.trunk, f"{name} job", copy.read(path)
    shown = f"{path} on {copy.ref.split('/', 2)[2]}" if copy.ref else path
    again = f"run `git automaton connect {name}`, and get the change onto the host's {trunk}"
    if _HEADER not in text:
        return Diagnosis(layer, "failed", f"{shown} is missing, or not ours", again)
    if (_setting(text, "AUTOMATON_ROOT"), _setting(text, "AUTOMATON_TRUNK")) != (ledger.root, trunk):
        return Diagnosis(layer, "failed", f"{shown} names another root or trunk", again)
    if name == "gitlab":
        try:
            pipeline = copy.pipeline()
            pipeline.check_runs_for_merge_requests()
        except Refusal as refusal:
            return Diagnosis(layer, "failed", refusal.message, refusal.hint)
        if not pipeline.includes_ours:
            return Diagnosis(
                layer, "failed", f"{MAIN} does not include {shown}", f"add `- local: {path}` to `include:`"
            )
        if _setting(text, "stage") not in pipeline.stages:
            return Diagnosis(layer, "failed", f"{shown} names a stage that your pipeline lacks", again)
    if not copy.ref:
        return Diagnosis(layer, "note", f"{path} is not on {trunk} yet", f"{_commit_step([path])}; then push")
    if _setting(text, "AUTOMATON_REPORT_ONLY") == "true":
        return Diagnosis(layer, "note", f"{shown} only reports, and blocks nothing", again)
    return Diagnosis(layer, "ok", f"{shown} pins this ledger; only the host can show that the job is required")


def _next_steps(ledger: Ledger, name: str, changed: list[str], report_only: bool) -> list[str]:
    steps = []
    if name == "gitlab" and not _Copy(ledger.repository).pipeline().includes_ours:
        steps.append(f"in your {MAIN}, add `- local: .gitlab/automaton.yml` to `include:`")
        changed = [*changed, MAIN]
    if changed and ledger.policy.checks:
        steps.append(f"add what your checks need installed, at the marked place in {list(_JOBS[name])[-1]}")
    if changed:
        steps.append(_commit_step(changed))
    if not ledger.remote or unpublished(ledger):
        steps.append("run `git automaton sync`, so that the host has the ledger")
    return steps + ([] if report_only else [_AT_THE_HOST[name].format(trunk=ledger.policy.trunk)])


def _commit_step(paths: list[str]) -> str:
    commands = f"git add {' '.join(paths)} && git automaton approve --staged && git commit -m 'Run git automaton in CI'"
    return f"CI settings are protected, so a person commits them: {commands}"


def _updated(present: str, fresh: str) -> str:
    values = {match[2]: match[3] for match in _MARKED.finditer(fresh)}
    return _MARKED.sub(lambda old: f"{old[1]}{old[2]}: {values.get(old[2], old[3])} # set by connect", present) or fresh


def _setting(text: str, key: str) -> str:
    found = re.search(rf"""^ *{key}: *(["']?)(.*?)\1 *(?: #.*)?$""", text, re.MULTILINE)
    return found[2] if found else ""


def _read_ours(repository: Repository, path: str, name: str) -> str:
    """Empty if there is no such file."""
    text = read_text(_inside(repository, path))
    if text is not None and not (_HEADER in text and _MARKED.search(text)):
        hint = f"rename it, then run `git automaton connect {name}`"
        raise Refusal("file_exists", f"{path} is there already, and is not ours to change", hint)
    return text or ""


def _read(repository: Repository, path: str) -> str:
    try:
        return read_text(_inside(repository, path)) or ""
    except Refusal:
        return ""


def _inside(repository: Repository, path: str) -> Path:
    file = repository.root / path
    if file.resolve() != repository.root.resolve() / path or file.is_dir():
        raise Refusal("file_exists", f"{path} is a folder, or leads through a symbolic link", "move that away")
    return file


def _write(file: Path, text: str) -> None:
    has_crlf = file.exists() and b"\r\n" in file.read_bytes()
    write_atomically(file, (text.replace("\n", "\r\n") if has_crlf else text).encode())


def _template(name: str) -> str:
    """Only the package's: a job names commands and addresses, and anyone can have written the project's templates."""
    return (shipped("templates") / "ci" / name).read_text(encoding="utf-8")
