"""Working copies of artifacts, under `.automaton/tasks/`. The ledger holds the ones that count."""

from __future__ import annotations

import json
import os
import re
from itertools import count
from pathlib import Path

from gitflow_agent.git.lookout import Lookout, discard_spare, orphaned_spares
from gitflow_agent.git.object_format import is_blob_of
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.comments import without_comments
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.events import DOCUMENT_LIMIT
from gitflow_agent.rules.state import Task
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.memos import read_memo
from gitflow_agent.system.templates import fill, find_template
from gitflow_agent.tasks.blanks import BLANK, BLANKS, has_criteria

_KNOWN = ".known.json"
PLAN_FILE = "PLAN.md"
"""The loop writes it anew for each call."""


def template_for(ledger: Ledger, task: Task, name: str) -> str:
    template = _template(ledger.repository, name)
    values = {"title": task.title, "task": task.id}
    for placeholder, blanks in BLANKS.items():
        if f"{{{placeholder}}}" in template:
            values[placeholder] = blanks(ledger, task)
    return fill(template, values)


def take_text_for_spec(ledger: Ledger, task: Task) -> None:
    """A person may sign the words of a request as they stand, if nobody has begun a spec. An agent has to write one."""
    if task.position == 0 and task.artifact and _is_only_a_request(task) and not is_written(ledger, task):
        write_atomically(_folder(ledger.repository, task) / task.artifact_name, _as_spec(task).encode())


def _first_draft(ledger: Ledger, task: Task, name: str) -> str:
    if not task.text:
        return template_for(ledger, task, name)
    if _is_only_a_request(task) or _is_a_bare_goal(task):
        return _with_request(template_for(ledger, task, name), task)
    return _as_spec(task)


def _is_a_bare_goal(task: Task) -> bool:
    """An agent is about to write its spec, and needs the form for it."""
    return bool(task.mandate) and not task.planned and not has_criteria(task.text)


def _is_only_a_request(task: Task) -> bool:
    """The text of a subtask, of an imported or a loop's task, and one that has criteria, is a spec already."""
    if not task.text or task.planned or task.source or task.mandate:
        return False
    return not has_criteria(task.text)


def _as_spec(task: Task) -> str:
    return f"# {task.title}\n\n{task.text}\n"


def _with_request(template: str, task: Task) -> str:
    """Quoted, so that nothing in it is taken for a part of the spec's own outline."""
    request = "## Request\n\n" + "".join(f"> {line}".rstrip() + "\n" for line in task.text.splitlines())
    title, _, rest = template.partition("\n")
    return f"{title}\n\n{request}{rest}" if title.startswith("# ") else f"{request}\n{template}"


def written_lines(text: str) -> list[str]:
    """Without comments, spacing, blanks that are not filled in, and the title, which may have been edited since."""
    lines = (" ".join(line.split()) for line in without_comments(text).split("\n"))
    return [line for line in lines if line and not line.startswith("# ") and not re.fullmatch(BLANK, line)]


def is_written(ledger: Ledger, task: Task) -> bool:
    """Whether the working copy for this phase is more than its template."""
    materialise(ledger, task)
    path = task.artifact or ""
    template = fill(_template(ledger.repository, task.artifact_name), {"title": task.title, "task": task.id})
    if task.position == 0 and _is_only_a_request(task):
        template = _with_request(template, task)
    text = decode(_read(ledger.repository.root / path) or b"", path)
    return not set(written_lines(text)).issubset(written_lines(template))


def read_artifact(ledger: Ledger, task: Task) -> bytes:
    """The working copy for this phase, once it has been written."""
    path = task.artifact or ""
    written = is_written(ledger, task)
    content = _read(ledger.repository.root / path) or b""
    if not written:
        problem = "is still the template" if content.strip() else "is empty"
        raise WorkFault(
            "artifact_missing",
            f"{path} {problem}",
            f"write {path}, then run `git automaton advance {task.id}`",
            mending=f"write {path}",
        )
    return content


def materialise(ledger: Ledger, task: Task) -> None:
    """Brings the task's folder up to date with the ledger. Nothing that somebody wrote there is lost."""
    repository = ledger.repository
    if task.closed or repository.project is None:
        return
    folder = _folder(repository, task)
    recover_drafts(repository, task)
    known = read_known(folder)
    before = dict(known)
    for name, blob in task.artifacts.items():
        content = _read(folder / name)
        is_untouched = content is None or _blob(repository, content) in (known.get(name), blob)
        if is_untouched and not _is_due_again(ledger, task, name):
            if content is None or not is_blob_of(blob, content):
                if content and not is_blob_of(known.get(f"{name} seed"), content):
                    known |= _set_aside(repository, folder / name, content, known)
                write_atomically(folder / name, repository.objects.content(blob))
            known[name] = blob
        elif is_untouched and known.get("step") != task.step:
            known |= _set_aside(repository, folder / name, repository.objects.content(blob), known)
            (folder / name).unlink(missing_ok=True)
    first = ledger.state.phases(task)[0].artifact
    for name in {task.artifact_name, first if task.planned else ""} - {""}:
        # A first draft that nobody has touched follows the task's text.
        is_seed = name not in task.artifacts and _holds(folder / name, known.get(f"{name} seed"))
        if is_seed or not (folder / name).exists():
            content = (_first_draft(ledger, task, name) if name == first else template_for(ledger, task, name)).encode()
            if not is_seed or not is_blob_of(known[f"{name} seed"], content):
                write_atomically(folder / name, content)
            known[name] = known[f"{name} seed"] = _blob(repository, content)
        known.setdefault(name, "")
    known["step"] = task.step
    if known != before and folder.is_dir():
        _write_known(folder, known)
    if repository.git_dir != repository.common_dir:
        _guard_against_removal(repository, task)


def unsaved_drafts(folder: Path) -> list[str]:
    """The name of each file in a task's folder that holds neither what we last wrote there nor what was handed in."""
    known = read_known(folder)
    ours = {_KNOWN, PLAN_FILE} - known.keys()
    files = [file for file in sorted(folder.glob("*")) if file.name not in ours and _is_plain(file)]
    return [file.name for file in files if not _holds(file, known.get(file.name))]


def _unsaved_blobs(repository: Repository, folder: Path) -> dict[str, str]:
    return {name: _blob(repository, _read(folder / name) or b"") for name in unsaved_drafts(folder)}


def copy_draft(root: Path, repository: Repository, task: Task) -> list[str]:
    """Only this phase's, from the work tree at `root`, which is only read. Returns its name if it is now the draft."""
    source = root / task.folder
    is_linked = source.resolve() != root.resolve() / task.folder
    return [] if is_linked else _take_in(source, repository, task, only=task.artifact_name)


def hand_over_drafts(source: Repository, target: Repository, task: Task) -> None:
    """Their copies stay behind, but count as saved, so that they never come to replace a later version."""
    folder = _folder(source, task)
    if drafts := _unsaved_blobs(source, folder):
        _take_in(folder, target, task)
        _write_known(folder, read_known(folder) | drafts)


def recover_drafts(repository: Repository, task: Task) -> list[str]:
    """From removed work trees, or after `git clean -x`. Returns the names of those that are now the drafts here."""
    names = []
    for spare in orphaned_spares(repository, task.id, not (repository.root / task.folder).exists()):
        names += _take_in(spare, repository, task)
        discard_spare(spare)
    return names


def _take_in(source: Path, repository: Repository, task: Task, only: str | None = None) -> list[str]:
    """A draft that cannot take its place, because one is there or its phase is over, is set aside."""
    folder = _folder(repository, task)
    present = _unsaved_blobs(repository, folder)
    taken = []
    # Reports on an earlier version of the change must not pass for new ones.
    is_report = task.position > 0 and task.change is not None
    is_current = not is_report or read_known(source).get("step") == task.step
    for name, blob in _unsaved_blobs(repository, source).items():
        if only not in (None, name) or blob == task.artifacts.get(name):
            continue
        content = (source / name).read_bytes()
        is_open = is_current and (name == task.artifact_name or name not in task.artifacts)
        if present.get(name) == blob or (is_open and name not in present):
            write_atomically(folder / name, content)
            taken.append(name)
        else:
            _set_aside(repository, folder / name, content, read_known(folder))
    return taken


def _guard_against_removal(repository: Repository, task: Task) -> None:
    from gitflow_agent.git.unattended import Hookless

    if not task.artifact_name and not unsaved_drafts(repository.root / task.folder):
        Lookout(repository).forget_drafts(task.id)
    # A loop sees to that itself, when it leaves a draft behind.
    elif not isinstance(repository, Hookless):
        Lookout(repository).watch_drafts(task.id)


def edited_after_approval(ledger: Ledger, task: Task) -> list[str]:
    """Working copies of earlier phases that differ from what counts."""
    folder = _folder(ledger.repository, task)
    passed = [
        phase.artifact for phase in ledger.state.phases(task)[: task.position] if phase.artifact in task.artifacts
    ]
    copies = {name: _read(folder / name) for name in passed}
    return [
        f"{task.folder}/{name}" for name, copy in copies.items() if copy and not is_blob_of(task.artifacts[name], copy)
    ]


def _blob(repository: Repository, content: bytes) -> str:
    return repository.object_format.id_of("blob", content)


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _holds(path: Path, blob: str | None) -> bool:
    return _is_plain(path) and is_blob_of(blob, _read(path) or b"")


def _is_due_again(ledger: Ledger, task: Task, name: str) -> bool:
    """A report on an earlier version of the change must be written anew, whereas a spec is revised."""
    return name == task.artifact_name and not task.submitted and task.position > ledger.state.work_position(task)


def _set_aside(repository: Repository, file: Path, content: bytes, known: dict[str, str]) -> dict[str, str]:
    """As NAME.previous.md. What is there gets a number, unless `known` has it. Returns its own entry for `known`."""
    folder = file.parent
    stem = file.name.removesuffix(".md")
    previous = folder / f"{stem}.previous.md"
    earlier = _read(previous)
    if earlier and earlier != content and not is_blob_of(known.get(previous.name), earlier):
        numbered = (folder / f"{stem}.previous-{number}.md" for number in count(1))
        previous.rename(next(path for path in numbered if not os.path.lexists(path)))
    write_atomically(previous, content)
    return {previous.name: _blob(repository, content)}


def _folder(repository: Repository, task: Task) -> Path:
    folder = repository.root / task.folder
    # A cloned repository can hold links, and we must neither write nor publish what they lead to.
    if folder.resolve() != repository.root.resolve() / task.folder:
        raise WorkFault("bad_artifact", f"{task.folder} leads through a symbolic link", "replace the link by a folder")
    return folder


def _read(path: Path) -> bytes | None:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise WorkFault("bad_artifact", f"{path} is not a plain file", "replace it by one")
    return read_if_present(path, DOCUMENT_LIMIT + 1)


def read_known(folder: Path) -> dict[str, str]:
    """The blob that we last wrote to each file, and the step at which we last looked."""
    return read_memo(folder / _KNOWN, dict) or {}


def _write_known(folder: Path, known: dict[str, str]) -> None:
    write_atomically(folder / _KNOWN, json.dumps(known).encode())


def _template(repository: Repository, name: str) -> str:
    return find_template(f"artifacts/{name}", repository.project) or "# {title}\n"
