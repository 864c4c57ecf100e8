"""`cargo test`. A stand-in for cargo, from `templates/probes/cargo`, writes the records that are read here."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from gitflow_agent.evidence.runners.cases import ASSERTION, BUILD, Case
from gitflow_agent.evidence.runners.probe import Probe, RunnerReport
from gitflow_agent.evidence.runners.records import one_for_each_test, records_in, write_request
from gitflow_agent.system.templates import shipped

NAME = "cargo"
_SOURCE_LIMIT = 1024 * 1024


def prepare(probe: Probe) -> None:
    folder = probe.folder_for(NAME)
    shutil.copytree(shipped("templates") / "probes" / NAME, folder, dirs_exist_ok=True)
    for name in ("bin/cargo", "tools/binary", "tools/rustc", "tools/rustdoc"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(folder / "shim.sh", folder / name)
        (folder / name).chmod(0o755)
    write_request(probe, NAME, folder)
    # The sandbox lets a command see the programs that it names.
    python = shlex.quote(os.path.realpath(sys.executable))
    place = shlex.quote(str(folder))
    probe.preamble.append(
        f'if command -v cargo >/dev/null; then echo {python} >{place}/python; PATH={place}/bin:"$PATH"; fi'
    )


def read(probe: Probe) -> RunnerReport | None:
    results = probe.folder_for(NAME) / "results"
    if not results.is_file():
        return None
    crates = _Crates(probe)
    cases = []
    for record in records_in(results):
        match record:
            case {"crate": str(crate), "sources": list(sources)}:
                crates.sources[crate] = [source for source in sources if isinstance(source, str)]
            case {"id": str(crate), "whole": True}:
                cases.append(Case(crate, NAME, crate, "", "failed", BUILD))
            case {"id": str(test), "outcome": "passed" | "failed" | "skipped" | "listed" as outcome}:
                file, name = crates.definition(test)
                fault = crates.fault(test, record) if outcome == "failed" else ""
                cases.append(Case(test, NAME, file, name, outcome, fault))
    return RunnerReport(one_for_each_test(cases), {})


class _Crates:
    """The sources of the binaries that were run. Each is known by its root file."""

    def __init__(self, probe: Probe) -> None:
        self.root = probe.root
        self.sources: dict[str, list[str]] = {}
        self.content = cache(self._content)
        self.functions = cache(self._functions)

    def _content(self, path: str) -> bytes:
        if path.startswith(("../", "/")) or not os.path.isfile(self.root / path):
            return b""
        with (self.root / path).open("rb") as file:
            return file.read(_SOURCE_LIMIT)

    def _functions(self, path: str) -> set[str]:
        return set(re.findall(r"\bfn\s+((?:r#)?\w+)", self.content(path).decode(errors="replace")))

    def definition(self, test: str) -> tuple[str, str]:
        """The file and the function."""
        file, is_doctest, item = test.partition(" - ")
        if is_doctest:
            return file, re.sub(r" #\d+$", "", item).rpartition("::")[2]
        crate, *steps = test.split("::")
        if not steps:
            return crate, "main"
        sources = self.sources.get(crate, [])
        file = crate
        folder = PurePosixPath(crate).parent
        for step in steps[:-1]:
            folder /= step.removeprefix("r#")
            file = next((path for path in (f"{folder}.rs", f"{folder}/mod.rs") if path in sources), file)
        # `#[path]` can put a module anywhere, and rstest and the like add steps after the function's name.
        for path in (file, *sources):
            if steps[-1] in self.functions(path):
                return path, steps[-1]
            if path == file and len(steps) > 1 and steps[-2] in self.functions(path):
                return path, steps[-2]
        return file, steps[-1]

    def fault(self, test: str, record: dict[str, Any]) -> str:
        match record:
            case {"unbuilt": True}:
                return BUILD
            case {"exited": True}:
                return "exit"
            case {"panic": [str(path), int(line), int(column), str(message)]}:
                if message.startswith(("index out of bounds", "attempt to ", "not yet implemented", "not implemented")):
                    return "panic"
                if path.startswith("../"):
                    return ASSERTION if self._is_a_library_assertion(test, path, message) else "panic"
                is_own = self._is_example(path, line, column) if " - " in test else self._is_test_code(path, line)
                return ASSERTION if is_own else "panic"
        # It returned an error, or did not panic as it should.
        return ASSERTION

    @staticmethod
    def _is_a_library_assertion(test: str, path: str, message: str) -> bool:
        is_bundled_example = " - " in test and "doctest" in path
        return is_bundled_example or "assert" in path or message.startswith(("snapshot assertion", "Unexpected "))

    def _is_example(self, path: str, line: int, column: int) -> bool:
        """A doctest's panic is placed in the file of its comment, at a spot where that file has no code."""
        text = b"".join(self.content(path).splitlines()[line - 1 : line])
        starts_a_word = re.match(rb"\W\w", (b" " + text)[column - 1 :])
        return not path.endswith(".rs") or text.lstrip().startswith(b"//") or not starts_a_word or column == 1

    def _is_test_code(self, path: str, line: int) -> bool:
        from gitflow_agent.evidence.syntax.languages import parse

        if re.search(r"(^|[/_])(tests?|benches|testing)([/_.]|utils?\b)", path):
            return True
        tree = parse(path, self.content(path))
        for attribute in tree.find_all(kind="attribute_item") if tree else ():
            if re.match(r"#\[(cfg\((all\()?test\b|[\w:]*test(_case)?\b)", attribute.text()):
                following = (node for node in attribute.next_all() if not re.search("attribute|comment", node.kind()))
                item = next(following, None)
                if item and item.range().start.line < line <= item.range().end.line + 1:
                    return True
        return False
