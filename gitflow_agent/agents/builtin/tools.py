"""What the tools do, for one role."""

from __future__ import annotations

import os
from contextlib import suppress

from gitflow_agent.agents.builtin.actions import Action
from gitflow_agent.agents.builtin.context import shown
from gitflow_agent.agents.builtin.errors import Ended, Mistake
from gitflow_agent.agents.builtin.guarded_tree import Rule
from gitflow_agent.agents.builtin.patches import apply_hunks, parse_patch, replace_once, rewritten, split_lines
from gitflow_agent.agents.builtin.workbench import Workbench
from gitflow_agent.agents.models.estimates import clip, count_tokens
from gitflow_agent.git.grep import matching_lines
from gitflow_agent.rules.text import shorten, some

_SEARCH_SECONDS = 20
_MATCH_LIMIT = 60


def read_only(path: str) -> str:
    return "your role changes no files"


class Tools:
    def __init__(self, bench: Workbench, rule: Rule, seen: set[str] | None = None) -> None:
        self._bench = bench
        self._tree = bench.tree
        self._rule = rule
        self._seen = set(seen or ())
        """Files that the model has seen whole, and so may write anew."""

    def use(self, action: Action) -> str:
        if action.fault:
            raise Mistake(action.fault)
        self._bench.meter.check_time()
        try:
            result: str = getattr(self, f"_{action.tool}")(action.arguments)
        except OSError as error:
            raise Mistake(error.strerror or str(error)) from None
        return clip(result, self._bench.model.output_tokens, start_share=0.3)

    def _read(self, given: dict[str, str]) -> str:
        path = self._tree.resolve(given["path"])
        if (folder := self._tree.root / path).is_dir():
            names = [f"{each.name}/" if each.is_dir() else each.name for each in folder.iterdir()]
            return "\n".join(sorted(names)) or "(empty)"
        lines = split_lines(shown(self._existing(path)))
        start = max(1, int(given["start"])) if given.get("start", "").isdecimal() and len(given["start"]) < 10 else 1
        end = start - 1
        room = self._bench.model.output_tokens - 40
        while end < len(lines):
            room -= count_tokens(lines[end])
            # The first line is shown however long it is.
            if room < 0 and end >= start:
                break
            end += 1
        text = "".join(lines[start - 1 : end])
        if start > 1 or end < len(lines):
            return f"[lines {start} to {end} of {len(lines)}]\n{text}"
        if room >= 0:
            self._seen.add(path)
        return text or "(empty)"

    def _search(self, given: dict[str, str]) -> str:
        if "\0" in given["pattern"]:
            raise Mistake("a pattern cannot hold a NUL")
        where = self._tree.resolve(given.get("path", "."))
        matches, problem = matching_lines(self._bench.repository, given["pattern"], where, _SEARCH_SECONDS)
        lines: list[str] = []
        for match in matches:
            # Git searches files that may not be read, too.
            with suppress(Mistake):
                if os.path.isfile(self._tree.root / self._tree.resolve(match.path)):
                    lines.append(f"{match.path}:{match.number}: {shorten(match.text.strip(), 200)}")
            if len(lines) == _MATCH_LIMIT:
                problem = "there may be more: narrow the search"
                break
        if problem:
            lines.append(f"[{problem}]")
        return shown("\n".join(lines)) or "No match."

    def _edit(self, given: dict[str, str]) -> str:
        name = given["path"]
        path = self._tree.resolve(given["path"])
        if given.get("old"):
            new = replace_once(self._existing(name), given["old"], given["new"], name)
        else:
            text = self._tree.read(name) or ""
            if text.strip() and path not in self._seen and path != self._tree.permit.artifact:
                raise Mistake(f"{name} exists, and you have not read all of it; give the `old` text to replace")
            new = rewritten(text, given["new"])
        self._tree.write({name: new}, self._rule)
        if not given.get("old"):
            self._seen.add(path)
        return f"Wrote {name}."

    def _patch(self, given: dict[str, str]) -> str:
        files: dict[str, str | None] = {}

        def current(name: str) -> str | None:
            return files[name] if name in files else self._tree.read(name)

        for patch in parse_patch(given["diff"]):
            old, new = (name and self._spelling(name) for name in (patch.old, patch.new))
            if new and new != old and current(new) is not None:
                raise Mistake(f"{new} exists already")
            if (text := current(old) if old else "") is None:
                raise Mistake(f"there is no file {old}")
            changed = apply_hunks(text, patch.hunks, new or old or "")
            if not new and changed.strip("\ufeff"):
                raise Mistake(f"a diff that deletes {old} must remove all of its lines")
            if old:
                files[old] = None
            if new:
                files[new] = changed
        self._tree.write(files, self._rule)
        return f"Patched {some(list(files))}."

    def _spelling(self, name: str) -> str:
        """One name for each file, so that two patches to it build on each other."""
        return name if (self._tree.root / name).is_symlink() else self._tree.resolve(name)

    def _run(self, given: dict[str, str]) -> str:
        finished, undone = self._bench.run_command(given["command"], self._rule)
        ending = "It ran out of time." if finished.code is None else f"Exit code {finished.code}."
        notes = [f"Its change to {path} was undone: {reason}." for path, reason in list(undone.items())[:5]]
        return shown("\n".join([ending, *notes, finished.tail.rstrip()]).rstrip())

    def _ask(self, given: dict[str, str]) -> str:
        if not given["question"].strip():
            raise Mistake("the question is empty")
        raise Ended("finished", "", question=shorten(given["question"].strip(), 4000))

    def _existing(self, name: str) -> str:
        text = self._tree.read(name)
        if text is None:
            raise Mistake(f"there is no file {name}")
        return text
