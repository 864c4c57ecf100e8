"""JUnit XML, from any runner that the policy says writes it. It can be neither narrowed nor traced."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.parsers import expat

from gitflow_agent.evidence.runners.cases import ASSERTION, Case
from gitflow_agent.evidence.runners.probe import Probe, RunnerReport
from gitflow_agent.evidence.runners.records import one_for_each_test, plausible
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.patterns import LazyPattern

NAME = "junit"

_SIZE_LIMIT = 1 << 28
_PASSED_OVER = (".git", "node_modules", ".venv", ".tox")
_SOURCES = (".java", ".kt", ".scala", ".groovy", ".cs", ".php", ".rb", ".py", ".swift")
_CLASS_NAME = LazyPattern(r"[\w.$\\:]{1,200}")
_CRASH = LazyPattern(r"(?!.*(?i:assert|comparison|expectation|fail|verif|mock|xunit)).*\w(Exception|Error)")


def prepare(probe: Probe) -> None:
    if probe.junit:
        _earlier(probe).write_text("\n".join(_stamps(probe, list(_paths(probe.root))).values()))


def read(probe: Probe) -> RunnerReport | None:
    if not probe.junit:
        return None
    paths = list(_paths(probe.root))
    earlier = set(_earlier(probe).read_text().splitlines()) if _earlier(probe).is_file() else set()
    sources = _Sources(probe.root, paths)
    known = {_letters(name) for case in probe.reported for name in (case.name, *_endings(case.id))}
    reports = [
        _read_file(probe.root / path, sources) for path, at in _stamps(probe, paths).items() if at not in earlier
    ]
    own = [cases for cases in reports if cases is not None and not _is_repeat(cases, known)]
    return RunnerReport(one_for_each_test(case for cases in own for case in cases), {}) if own else None


def _earlier(probe: Probe) -> Path:
    return probe.folder_for(NAME) / "earlier"


def _paths(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in _PASSED_OVER)
        inside = Path(folder).relative_to(root)
        yield from (posixpath.join(*inside.parts, name) for name in sorted(files))


def _stamps(probe: Probe, paths: list[str]) -> dict[str, str]:
    """For each report, something that differs once it has been written again."""
    stamps = {}
    for path in paths:
        with suppress(OSError):
            if matches(probe.junit, path) and stat.S_ISREG((status := (probe.root / path).lstat()).st_mode):
                stamps[path] = f"{status.st_ino} {status.st_ctime_ns} {status.st_size}"
    return stamps


def _is_repeat(cases: list[Case], known: set[str]) -> bool:
    """Whether it comes from a runner that we have read directly. Reporters spell a test's name in their own ways."""
    repeats = [case for case in cases if known & {_letters(case.name), _letters(case.id.partition("::")[2])}]
    return bool(known) and 2 * len(repeats) >= len(cases)


def _endings(test: str) -> list[str]:
    return [test.partition("::")[2], test.rpartition("::")[2]]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name)


class _Sources:
    def __init__(self, root: Path, paths: list[str]) -> None:
        self._root = os.path.realpath(root)
        self._paths = set(paths)
        self._by_stem: dict[str, list[str]] = {}
        for path in paths:
            if path.endswith(_SOURCES):
                self._by_stem.setdefault(Path(path).stem, []).append(path)

    def inside(self, text: str) -> str:
        return text.replace(self._root + "/", "")

    def file_of(self, stated: str, class_name: str) -> str:
        path = posixpath.normpath(self.inside(stated or class_name))
        if path in self._paths:
            return path
        parts = re.split(r"[.\\]", class_name.partition("$")[0])
        named = self._by_stem.get(parts[-1], [])
        fitting = [path for path in named if f"/{posixpath.splitext(path)[0]}".endswith("/" + "/".join(parts))] or named
        return fitting[0] if len(fitting) == 1 else ""


class _ReportReader:
    """Keeps no text, so that what the tests printed costs no memory."""

    def __init__(self, sources: _Sources) -> None:
        self._sources = sources
        self._suites: list[dict[str, str]] = []
        self._seen: Counter[str] = Counter()
        self._is_in_case = False
        self.is_report = False
        self.cases: list[Case] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("testsuite", "testsuites"):
            self.is_report = True
            self._suites.append(attributes)
        elif tag == "testcase":
            self._is_in_case = True
            self.cases.append(self._case(attributes))
        elif self._is_in_case and self.cases[-1].outcome != "failed":
            if tag in ("failure", "error"):
                self.cases[-1] = self.cases[-1]._replace(
                    outcome="failed", fault=_fault(tag, attributes.get("type", ""))
                )
            elif tag == "skipped":
                self.cases[-1] = self.cases[-1]._replace(outcome="skipped")

    def end(self, tag: str) -> None:
        if tag in ("testsuite", "testsuites"):
            self._suites.pop()
        elif tag == "testcase":
            self._is_in_case = False

    def drop_unfinished(self) -> None:
        if self._is_in_case and self.cases[-1].outcome == "passed":
            self.cases.pop()

    def _case(self, attributes: dict[str, str]) -> Case:
        suite = self._suites[-1] if self._suites else {}
        owner = self._sources.inside(attributes.get("classname") or suite.get("name", ""))
        title = self._sources.inside(attributes.get("name") or "unnamed")
        test = f"{owner}::{title}"
        self._seen[test] += 1
        has_run = attributes.get("status") not in ("notrun", "disabled", "skipped")
        return Case(
            id=test if self._seen[test] == 1 else f"{test}#{self._seen[test]}",
            runner=NAME,
            file=self._sources.file_of(attributes.get("file") or suite.get("file", ""), owner),
            name=re.sub(r"^(\w+)[(\[].*", r"\1", title),
            outcome="passed" if has_run else "skipped",
            seconds=_seconds(attributes.get("time", "")),
        )


def _read_file(path: Path, sources: _Sources) -> list[Case] | None:
    """As far as it is sound. None if it is no report."""
    reader = _ReportReader(sources)
    parser = expat.ParserCreate()
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.EntityDeclHandler = _refuse_entities
    with suppress(OSError, ValueError, LookupError, expat.ExpatError), path.open("rb") as file:
        if path.stat().st_size <= _SIZE_LIMIT:
            while chunk := file.read(1 << 20):
                parser.Parse(chunk)
            parser.Parse(b"", True)
    reader.drop_unfinished()
    return reader.cases if reader.is_report else None


def _refuse_entities(*declaration: object) -> None:
    raise ValueError("an entity can grow without bounds, or name a file")


def _fault(tag: str, kind: str) -> str:
    """Some reporters, such as Gradle's, call every exception a failure, and tell which it was only by its type."""
    name = re.split(r"[.\\:]", kind)[-1] if _CLASS_NAME.fullmatch(kind) else ""
    if tag == "failure" and not (name and _CRASH.fullmatch(kind)):
        return ASSERTION
    return name or "error"


def _seconds(text: str) -> float:
    with suppress(ValueError):
        return plausible(float(text.replace(",", "")))
    return 0.0
