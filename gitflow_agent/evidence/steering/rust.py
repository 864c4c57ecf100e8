"""Rust's files, which hold their unit tests and the examples in their doc comments."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gitflow_agent.evidence.steering.parts import Parts, Replacement, edited
from gitflow_agent.evidence.steering.tree_reader import TreeReader
from gitflow_agent.evidence.syntax.rust_items import RustItem, all_items, items_of, module_examples
from gitflow_agent.evidence.syntax.tokens import tree_of

_MODULE_ROOTS = ("mod.rs", "lib.rs", "main.rs")
_Place = tuple[str, ...]


class RustFile:
    """One version of one file."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        root = tree_of(path, text.encode())
        self.items = dict(_placed(items_of(root), ()))
        self.module_docs = module_examples(root)
        self.tests = {place: item for place, item in self.items.items() if item.is_for_tests}
        self.code_names = {item.name for item in self.items.values() if not item.is_for_tests} - {""}
        self.test_names = {item.name for item in all_items(list(self.tests.values())) if item.is_test}

    def slice(self, item: RustItem) -> str:
        return self.text[item.start : item.end]


def _placed(items: list[RustItem], above: _Place) -> Iterator[tuple[_Place, RustItem]]:
    """The product's items at every depth, and the outermost of those for tests."""
    seen: dict[str, int] = defaultdict(int)
    for item in items:
        label = f"{item.is_for_tests} {item.label}"
        seen[label] += 1
        place = (*above, f"{label} {seen[label]}")
        yield place, item
        if not item.is_for_tests:
            yield from _placed(item.members, place)


def parts(source: RustFile, other: RustFile) -> Parts:
    """An example belongs to its item, so it counts only where the other version has that too."""
    lasting = [place for place in source.items if place in other.items and place not in source.tests]
    differing = [
        source.items[place].docs
        for place in sorted(lasting)
        if source.items[place].docs.examples != other.items[place].docs.examples
    ]
    if source.text and other.text and source.module_docs.examples != other.module_docs.examples:
        differing.append(source.module_docs)
    cuts = [Replacement(item.start, item.end, "") for item in source.tests.values()]
    cuts += [Replacement(start, end, "") for docs in differing for start, end in docs.spans]
    code = [line for line in edited(source.text, cuts).splitlines() if line.strip()]
    return Parts(code, ([source.slice(item) for item in source.tests.values()], [docs.examples for docs in differing]))


class Arrival(NamedTuple):
    """Tests that go into a file."""

    source: RustFile
    leaving_out: set[str]
    is_heir: bool


def spliced(code: dict[str, RustFile], tests: dict[str, RustFile], version: TreeReader) -> dict[str, str]:
    """Each file of `code`, with the tests that belong in it. `version` is the one that `tests` come from."""
    arrivals: dict[str, list[Arrival]] = defaultdict(list)
    for source in tests.values():
        home = source.path if source.path in code else _heir(source, code, tests)
        homes = {name: _moved_to(name, source, code, tests) or home for name in source.test_names}
        for path in {home, *homes.values()}:
            if path:
                arrivals[path].append(Arrival(source, {name for name in homes if homes[name] != path}, path == home))
    return {path: _with_tests(source, arrivals[path], version) for path, source in code.items()}


def tests_move(path: str, old: dict[str, RustFile], new: dict[str, RustFile]) -> bool:
    """Whether a file that both versions have gives tests to another, or gets some."""
    leave = any(_moved_to(name, old[path], new, old) for name in old[path].test_names)
    return leave or any(_moved_to(name, new[path], old, new) for name in new[path].test_names)


def _heir(source: RustFile, code: dict[str, RustFile], tests: dict[str, RustFile]) -> str | None:
    """The file that has gained most of the items of one that is gone."""
    gained = {
        path: len(source.code_names & other.code_names - (tests[path].code_names if path in tests else set()))
        for path, other in code.items()
    }
    best = max(gained, key=gained.__getitem__, default=None)
    return best if best and gained[best] * 2 >= len(source.code_names) > 0 else None


def _moved_to(name: str, source: RustFile, code: dict[str, RustFile], tests: dict[str, RustFile]) -> str | None:
    if source.path in code and name in code[source.path].test_names:
        return None
    gainers = (path for path in code if name in code[path].test_names)
    return next((path for path in gainers if path not in tests or name not in tests[path].test_names), None)


def _with_tests(code: RustFile, arrivals: list[Arrival], version: TreeReader) -> str:
    """Tests give way to empty lines, and others come at the end, so that the code's lines keep their numbers."""
    if [(arrival.source.path, arrival.leaving_out) for arrival in arrivals] == [(code.path, set())]:
        own = arrivals[0].source
        if parts(code, own).tests == parts(own, code).tests:
            return code.text
    edits = []
    replaced = set()
    modules: set[_Place] = set()
    for arrival in sorted(arrivals, key=lambda arrival: arrival.source.path != code.path):
        source = arrival.source
        if source.path == code.path or (len(arrivals) == 1 and arrival.is_heir):
            edits += _examples(code, source)
        for place, item in source.tests.items():
            text = _carried(item, arrival, code.path, version)
            if place in modules and text:
                if item.kind != "mod_item":
                    continue
                text = re.sub(rf"\bmod {item.name}\b", f"mod {item.name}_{len(edits)}", text, count=1)
            modules.add(place)
            twin = code.tests.get(place)
            if twin and place not in replaced and _may_stand_in(code, twin, text):
                replaced.add(place)
                padding = "\n" * (code.slice(twin).count("\n") - text.count("\n"))
                is_last = not code.text[twin.end :].strip()
                edits.append(Replacement(twin.start, twin.end, text if is_last else text + padding))
            elif text and (len(place) == 1 or place[:-1] in code.items):
                end = len(code.text) if len(place) == 1 else code.items[place[:-1]].end - 1
                edits.append(Replacement(end, end, f"\n{text}\n"))
    for place, item in code.tests.items():
        if place not in replaced:
            edits.append(Replacement(item.start, item.end, "\n" * code.slice(item).count("\n")))
    return edited(code.text, edits)


def _may_stand_in(code: RustFile, twin: RustItem, text: str) -> bool:
    """A macro must come before its uses, wherever that moves the lines."""
    fits = text.count("\n") <= code.slice(twin).count("\n") or not code.text[twin.end :].strip()
    return fits or "macro_use" in text or twin.kind == "macro_definition"


def _carried(item: RustItem, arrival: Arrival, path: str, version: TreeReader) -> str:
    """The item's text, without the tests that go elsewhere."""
    source = arrival.source
    inside = [inner for inner in all_items([item]) if inner.is_test]
    left_out = [inner for inner in inside if inner.name in arrival.leaving_out]
    if inside and len(left_out) == len(inside):
        return ""
    text = edited(
        source.slice(item), [Replacement(gone.start - item.start, gone.end - item.start, "") for gone in left_out]
    )
    if path != source.path and item.is_module_elsewhere and "#[path" not in text:
        stem = posixpath.join(_folder_of_modules(source.path), item.name)
        file = f"{stem}.rs" if version.has_file(f"{stem}.rs") else f"{stem}/mod.rs"
        return f'#[path = "{posixpath.relpath(f"/{file}", posixpath.dirname(f"/{path}"))}"] {text}'
    return text


def _examples(code: RustFile, tests: RustFile) -> list[Replacement]:
    pairs = [(code.module_docs, tests.module_docs, 0)]
    for place, item in code.items.items():
        if place in tests.items and not item.is_for_tests:
            pairs.append((item.docs, tests.items[place].docs, item.start))
    edits = []
    for ours, theirs, start in pairs:
        if ours.examples != theirs.examples:
            start = ours.spans[0][0] if ours.spans else start
            comments = "".join(tests.text[begin:end].rstrip("\n") + "\n" for begin, end in theirs.spans)
            edits += [Replacement(start, start, comments), *(Replacement(begin, end, "") for begin, end in ours.spans)]
    return edits


def _folder_of_modules(path: str) -> str:
    folder, name = posixpath.split(path)
    return folder if name in _MODULE_ROOTS else path.removesuffix(".rs")


def is_test_module(path: str, version: TreeReader) -> bool:
    """Whether the whole file is compiled only for tests, by its own word or that of a module above it."""
    if re.search(r"^#!\[cfg\(test\)\]", version.text(path), re.MULTILINE):
        return True
    folder, name = posixpath.split(_folder_of_modules(path))
    if not name or posixpath.basename(path) in ("lib.rs", "main.rs"):
        return False
    parents = [*(posixpath.join(folder, root) for root in _MODULE_ROOTS), f"{folder}.rs"]
    for parent in filter(version.has_file, parents):
        text = version.text(parent)
        if re.search(rf"\bmod {re.escape(name)}\s*;", text):
            return _declares_for_tests(parent, text, name) or (parent != path and is_test_module(parent, version))
    return False


def _declares_for_tests(path: str, text: str, name: str) -> bool:
    try:
        items = items_of(tree_of(path, text.encode())) if "test" in text else []
    except ValueError:
        return False
    declarations = [item for item in items if item.is_module_elsewhere and item.name == name]
    return bool(declarations) and all(item.is_for_tests for item in declarations)
