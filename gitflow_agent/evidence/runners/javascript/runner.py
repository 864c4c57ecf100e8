"""Makes cases of what the preload recorded for one runner."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from gitflow_agent.evidence.runners.cases import BUILD, Case
from gitflow_agent.evidence.runners.javascript.preload import install, results_folder
from gitflow_agent.evidence.runners.probe import Probe, RunnerReport
from gitflow_agent.evidence.runners.records import one_for_each_test, plausible, records_in, write_request
from gitflow_agent.rules.patterns import LazyPattern

_OUTPUT_FOLDER = LazyPattern(r"(^|[-._])(dist|build|out|lib|compiled|tmp)($|[-._])")


@dataclass
class NodeRunner:
    NAME: str

    def prepare(self, probe: Probe) -> None:
        write_request(probe, self.NAME, install(probe) / self.NAME)

    def read(self, probe: Probe) -> RunnerReport | None:
        has_run = False
        compiler_failed = False
        loads: dict[tuple[Path, str, int], dict[str, Case]] = {}
        for process in sorted(results_folder(probe).glob("*")):
            for record in records_in(process) if process.is_file() else ():
                compiler_failed |= record == {"fault": BUILD}
                if not isinstance(record, dict) or record.get("runner") != self.NAME:
                    continue
                has_run = True
                match record:
                    case {"path": str(path), "load": int(load)} if case := self._case(path, record):
                        loads.setdefault((process, path, load), {})[case.id] = case
        files: dict[str, list[Case]] = {}
        for (_, path, _), last_words in loads.items():
            files.setdefault(path, []).extend(last_words.values())
        cases = [case for path in sorted(files) for case in _of_one_file(path, one_for_each_test(files[path]))]
        if compiler_failed and not has_run:
            paths = sorted({case.id.partition("::")[0] for case in probe.chosen(self.NAME) or ()})
            cases = [Case(path, self.NAME, path, "", "failed", BUILD) for path in paths]
        if not (has_run or cases):
            return None
        source_of = cache(partial(_source_of, probe.root))
        return RunnerReport([case._replace(file=source_of(case.file)) for case in cases], {})

    def _case(self, path: str, record: dict[str, Any]) -> Case | None:
        match {"name": "", "source": path, "seconds": 0} | record:
            case {
                "title": str(title),
                "name": str(name),
                "source": str(source),
                "outcome": "passed" | "failed" | "skipped" | "listed" as outcome,
                "fault": str(fault),
                "seconds": int(seconds) | float(seconds),
            }:
                test = f"{path}::{title}" if title else path
                return Case(test, self.NAME, source, name, outcome, fault, plausible(seconds))
        return None


def _of_one_file(path: str, cases: list[Case]) -> list[Case]:
    """A failure of the file itself stands for tests that it kept from running, and adds nothing to one that failed."""
    whole = next((case for case in cases if case.id == path), None)
    tests = [case for case in cases if case is not whole]
    if whole is None:
        return tests
    if whole.fault == BUILD:
        return [*tests, whole] if any(case.outcome in ("passed", "failed") for case in tests) else [whole]
    return tests if any(case.outcome == "failed" for case in tests) else [*tests, whole]


def _source_of(root: Path, path: str) -> str:
    """The TypeScript file that a test was compiled from, or else the test's own."""
    stem, ending = os.path.splitext(path)
    if ending not in (".js", ".mjs", ".cjs"):
        return path
    *folders, name = stem.split("/")
    stems = [stem]
    for index, folder in enumerate(folders):
        if _OUTPUT_FOLDER.search(folder):
            stems += [
                "/".join([*folders[:index], *other, *folders[index + 1 :], name]) for other in ([], ["src"], ["test"])
            ]
    sources = (stem + each for stem in stems for each in (ending.replace("j", "t"), ".tsx"))
    return next((source for source in sources if os.path.isfile(root / source)), path)
