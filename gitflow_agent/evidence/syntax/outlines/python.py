"""Tests for pytest and unittest."""

from __future__ import annotations

import ast
import copy
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib.util import decode_source
from typing import TypeGuard

from gitflow_agent.evidence.syntax.outlines.units import Growth, Outline, Reach, Scope, Unit, widest
from gitflow_agent.evidence.syntax.python_source import Function, documented, examples_in, parse_python
from gitflow_agent.rules.patterns import LazyPattern

_TEST_FILE = LazyPattern(r"test_.*\.py|.*_tests?\.py|tests?\.py")
_FOR_THE_FILE = LazyPattern(
    r"pytestmark|pytest_generate_tests|load_tests|(?i:(?:set_?up|tear_?down)(?:_?module|_function)?)|__(?!all)\w+__"
)
_FOR_THE_RUN = LazyPattern(r"pytest_\w+|collect_ignore\w*")
_FOR_THE_CLASS = LazyPattern(
    r"(?i:(?:async)?(?:set_?up|tear_?down)\w*)|_\w*_|_[a-z]+[A-Z]\w*|assert[A-Z]\w*|fail\w*|pytest_\w+"
)
_OF_TEST_CASE = {"run", "debug", "id", "subTest", "skipTest", "doCleanups", "addCleanup", "enterContext", "runTest"}
_OWN_FIXTURES = LazyPattern(
    r"cap(?:sys|fd|log|teesys)\w*|tmp_?(?:path|dir)\w*|monkeypatch|request|recwarn|cache|pytestconfig|pytester|mocker"
    r"|doctest_namespace|record_\w+|subtests|event_loop\w*|anyio_backend\w*|db|settings|snapshot|django_\w+"
)
_HARMLESS_CALL = LazyPattern(
    r"(?:pytest\.)?(?:mark\..*|fixture|param|approx|raises|warns|lazy_fixture)|pytest_asyncio\.fixture"
    r"|(?:unittest\.)?(?:skip\w*|expectedFailure)|(?:\w+\.)*_?[A-Z]\w*|re\.(?:compile|escape)|os\.(?:getenv|environ\.get)"
    r"|(?:os\.path|math|string|textwrap|itertools|functools|operator|datetime|platform|json|typing|t|dataclasses|abc"
    r"|collections|contextlib|st|strategies|hypothesis|uuid|decimal)\..*|logging\.getLogger|shutil\.which"
    r"|bool|bytes|bytearray|chr|complex|dict|enumerate|float|frozenset|getattr|hasattr|int|isinstance|len|list|map|max"
    r"|min|object|ord|range|repr|reversed|set|slice|sorted|str|sum|tuple|type|zip|any|all|property|staticmethod"
    r"|classmethod|dataclass|field|namedtuple|dedent|partial|wraps|(?:async)?contextmanager|nullcontext|given|example"
    r"|(?:importlib\.)?metadata\.version|(?:importlib\.util\.)?find_spec|(?:sys|sysconfig|os|locale)\._?(?:get|is)\w*"
    r"|date|datetime|timedelta|timezone|product|chain|cache|lru_cache|overload|abstractmethod|cast"
    r"|.*\.(?:format|join|encode|decode|split\w*|[lr]?strip|lower|upper|(?:starts|ends)with|keys|values|items|resolve"
    r"|absolute|joinpath|with_name|read_text|read_bytes|r?glob|setter)"
)
_HARMLESS_DECORATOR = LazyPattern(r"(?:\w+\.)*(?:patch(?:\.\w+)?|override_settings|freeze_time|settings|expand)")
_FAILURE_EXPECTED = LazyPattern(r"xfail|expectedFailure|raises")
_PLAIN_BASE = LazyPattern(r"(?:\w+\.)*(?:Simple|Transaction|IsolatedAsyncio|(?:Static)?LiveServer|API)?TestCase")
_BLOCKS = (ast.If, ast.Try)


def outline(path: str, content: bytes, is_fixture_above: Callable[[str], bool]) -> Outline:
    """`is_fixture_above` tells whether a conftest.py that applies to the file has a fixture of that name."""
    return PythonReader(path, content, is_fixture_above).outline()


class PythonReader:
    def __init__(self, path: str, content: bytes, is_fixture_above: Callable[[str], bool]) -> None:
        self._module = parse_python(content)
        self._lines = decode_source(content).split("\n")
        self._is_fixture_above = is_fixture_above
        self._is_conftest = posixpath.basename(path) == "conftest.py"
        self._units: list[Unit] = []
        self._take_out_docstrings()
        nodes = list(ast.walk(self._module))
        self._functions = {node.name: node for node in self._module.body if isinstance(node, Function)}
        self._parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
        everywhere = {_bound_by(node) for node in _run_at_once(self._module) if isinstance(node, ast.alias)}
        # What one function imports may be a fixture's name in all the others.
        somewhere = {_bound_by(node) for node in nodes if isinstance(node, ast.alias)} - self._parameters
        self._imported = everywhere | somewhere
        self._patches = [ast.dump(node) for node in nodes if self._is_patch(node)]
        assignments = [node for node in self._module.body if isinstance(node, ast.Assign)]
        self._collections = {
            ast.unparse(node.targets[0])
            for node in assignments
            if isinstance(node.value, ast.List | ast.Set | ast.Dict)
        }
        self._marks = {ast.unparse(node.targets[0]) for node in assignments if _is_mark(node.value)}
        self._mentions = Counter(node.id for node in nodes if isinstance(node, ast.Name))
        self._tables = Counter(ast.unparse(node.args[1]) for node in nodes if _is_parametrize(node))
        has_tests = any(isinstance(node, Function) and node.name.startswith("test") for node in nodes)
        is_shared = not (_TEST_FILE.fullmatch(posixpath.basename(path)) and has_tests)
        self._shared: Reach = "all" if is_shared else "tests"
        self._around: Reach = "all" if is_shared else "file"

    def outline(self) -> Outline:
        self._read(self._module.body, ())
        return Outline(self._units, self._patches)

    def _take_out_docstrings(self) -> None:
        """Examples are tests of their own. Other docstrings of tests are comments, but a helper's may be its data."""
        for name, node in list(documented(self._module)):
            examples = examples_in(ast.get_docstring(node) or "")
            if examples:
                text = "\n".join(examples)
                title = name.rpartition(".")[2]
                line = node.body[0].lineno
                self._units.append(Unit("test", (name,), text, if_changed="file", title=title, line=line, text=text))
            is_comment = not name or name.rpartition(".")[2].lower().startswith("test")
            if ast.get_docstring(node) is not None and (examples or is_comment):
                del node.body[0]

    def _read(self, body: list[ast.stmt], scope: Scope, owners: frozenset[str] = frozenset()) -> None:
        """`owners` are the names by which the file reaches what is in this class."""
        last = {node.name: node for node in body if isinstance(node, Function | ast.ClassDef)}
        for node in body:
            is_hidden = isinstance(node, Function | ast.ClassDef) and last[node.name] is not node
            if not self._is_inert(node):
                self._add_effect(node, scope)
            if isinstance(node, Function) and node.name.startswith("test") and not _fixture_mark(node):
                self._units += [] if is_hidden else [self._test(node, scope, owners)]
            elif isinstance(node, ast.ClassDef) and _may_hold_tests(node):
                if not is_hidden:
                    self._read_class(node, scope)
            elif isinstance(node, ast.Import | ast.ImportFrom) and not scope:
                self._units += [self._import(node, alias) for alias in node.names]
            elif not isinstance(node, ast.Pass):
                self._units.append(self._member(node, scope, owners) if scope else self._definition(node))

    def _add_effect(self, node: ast.stmt, scope: Scope) -> None:
        parts = [node] if not isinstance(node, Function | ast.ClassDef) else list(self._unknown_calls(node))
        reach = self._around if self._keeps_to_the_file(node) else "all"
        for part in parts:
            unit = Unit("binding", scope, ast.dump(part), _uses([part]), if_added=reach, if_changed=reach)
            self._units.append(unit._replace(role="effect") if part is node else unit)

    def _keeps_to_the_file(self, node: ast.stmt) -> bool:
        """Whether it only skips the file, or fills one of its own collections."""
        if isinstance(node, ast.If):
            inside = [*node.body, *node.orelse]
            return self._is_harmless(node.test) and all(self._is_inert(s) or self._keeps_to_the_file(s) for s in inside)
        if not isinstance(node, ast.Expr | ast.Assign) or not isinstance(node.value, ast.Call):
            return False
        if any(not isinstance(target, ast.Name) for target in getattr(node, "targets", ())):
            return False
        owner, _, method = ast.unparse(node.value.func).rpartition(".")
        is_own = owner in self._collections or (owner == "pytest" and method in ("skip", "importorskip"))
        return is_own and list(self._unknown_calls(node)) == [node.value]

    def _test(self, node: Function, scope: Scope, owners: frozenset[str]) -> Unit:
        frame = copy.copy(node)
        frame.name = ""
        frame.body = []
        tables = []
        frame.decorator_list = []
        for decorator in node.decorator_list:
            rest, rows = _without_rows(decorator)
            frame.decorator_list.append(rest)
            tables.append(rows)
        steps = [ast.dump(step) for step in node.body]
        reads = [_uses([step]) for step in node.body]
        marks = " ".join(ast.unparse(mark) for mark in frame.decorator_list)
        binds = [_binds(step) for step in node.body]
        growth = Growth(ast.dump(frame), steps, tables, binds, reads, not _FAILURE_EXPECTED.search(marks))
        line = min(part.lineno for part in (node, *node.decorator_list))
        return Unit(
            role="test",
            scope=scope,
            tokens=repr([growth.frame, steps, tables]),
            uses=_uses([node.args, *node.decorator_list]).union(*reads, _rivals(node, scope)),
            names=frozenset([node.name]),
            exports=frozenset(f"{name} test {node.name}" for name in owners),
            title=node.name,
            line=line,
            text="\n".join(self._lines[line - 1 : node.end_lineno]),
            growth=growth,
        )

    def _read_class(self, node: ast.ClassDef, scope: Scope) -> None:
        inner = (*scope, node.name)
        bases = [ast.unparse(base) for base in node.bases]
        local = {other.name for other in self._module.body if isinstance(other, ast.ClassDef)}
        foreign = [base for base in bases if base not in local and base != "object"]
        # The tests that a class inherits run with its attributes, and other files may inherit from it.
        inherits: Reach = "tests" if not bases else "file" if all("TestCase" in base for base in foreign) else "all"
        is_base = re.search("Base|Mixin|Abstract|Common", node.name) or not (bases or node.name.startswith("Test"))
        reach = widest([self._shared, inherits, "all" if is_base else "tests"])
        owners = frozenset([node.name, *(f"below {base}" for base in self._ancestors(node))])
        header = [*node.decorator_list, *node.bases, *node.keywords]
        self._units.append(
            Unit(
                role="ambient",
                scope=inner,
                tokens=repr([ast.dump(part) for part in header]),
                uses=_uses(header) | {f"below {node.name}", f"after {node.name}"},
                exports=owners,
                if_changed=reach,
            )
        )
        # A method may take the place of one that is inherited, and that only the base class calls.
        may_override = not all(map(_PLAIN_BASE.fullmatch, foreign))
        start = len(self._units)
        self._read(node.body, inner, owners)
        for at, unit in enumerate(self._units[start:], start):
            if unit.role == "binding" and unit.scope == inner and unit.names and (may_override or reach == "all"):
                self._units[at] = unit._replace(role="ambient")
            elif unit.role == "test" and may_override:
                self._units[at] = unit._replace(if_added="file")

    def _ancestors(self, node: ast.ClassDef) -> set[str]:
        earlier = [
            other for other in self._module.body if isinstance(other, ast.ClassDef) and other.lineno < node.lineno
        ]
        parents = [other for other in earlier if other.name in _uses(node.bases)]
        return {other.name for other in parents}.union(*map(self._ancestors, parents))

    def _import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Unit:
        name = _bound_by(alias)
        if isinstance(node, ast.Import):
            tokens = f"{'alias' if alias.asname else 'import'} {alias.name} {name}"
        else:
            tokens = f"from {node.level} {node.module} {alias.name} {name}"
        # Whatever conftest.py imports may be a fixture or a hook.
        is_plugin = self._is_conftest and isinstance(node, ast.ImportFrom) and not self._mentions[name]
        if is_plugin or _FOR_THE_RUN.fullmatch(name):
            return Unit("effect", (), tokens, if_added="all", if_changed="all")
        return Unit("import", (), tokens, names=frozenset([name]), if_changed=self._shared)

    def _definition(self, node: ast.stmt) -> Unit:
        names = _binds(node) | _fixture_names(node)
        names |= {f"after {name}" for name in names}
        unit = Unit("binding", (), ast.dump(node), _uses([node]), names, if_changed=self._shared)
        marks = " ".join(_fixture_mark(part) for part in ast.walk(node) if isinstance(part, Function))
        is_hook = any(_FOR_THE_RUN.fullmatch(name) and name != "pytest_generate_tests" for name in names)
        if is_hook or ("autouse" in marks and re.search("session|package", marks)):
            return unit._replace(role="ambient", if_added="all", if_changed="all")
        if "autouse" in marks or any(map(_FOR_THE_FILE.fullmatch, names)) or self._overrides_fixture(node):
            return unit._replace(role="ambient", if_added=self._around, if_changed=self._around)
        if _is_main_block(node):
            return unit._replace(if_added=self._shared, if_changed=self._around)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.List | ast.Tuple) and len(node.targets) == 1:
            name = ast.unparse(node.targets[0])
            if self._shared == "tests" and self._mentions[name] == self._tables[name] + 1:
                return unit._replace(rows=tuple(map(ast.dump, node.value.elts)))
        return unit

    def _member(self, node: ast.stmt, scope: Scope, owners: frozenset[str]) -> Unit:
        unit = Unit("ambient", scope, ast.dump(node), _uses([node]), _binds(node) | _fixture_names(node), owners)
        if not isinstance(node, Function):
            return unit
        mark = _fixture_mark(node)
        if "autouse" in mark and re.search("session|package", mark):
            return unit._replace(if_added="all", if_changed="all")
        is_called_for_us = _FOR_THE_CLASS.fullmatch(node.name) or node.name in _OF_TEST_CASE or "autouse" in mark
        return unit if is_called_for_us or self._overrides_fixture(node) else unit._replace(role="binding")

    def _overrides_fixture(self, node: ast.stmt) -> bool:
        """Then fixtures of other files get it too, where no test of this one names it."""
        return any(
            _OWN_FIXTURES.fullmatch(name)
            or self._is_fixture_above(name)
            or (name not in self._parameters and not self._is_conftest)
            for name in _fixture_names(node)
        )

    def _is_inert(self, node: ast.stmt) -> bool:
        """Whether running it does no more than give something a name."""
        if _is_main_block(node):
            return True
        if isinstance(node, _BLOCKS):
            inner = [part for child in ast.iter_child_nodes(node) for part in getattr(child, "body", None) or [child]]
            return all(
                self._is_inert(part) if isinstance(part, ast.stmt) else self._is_harmless(part) for part in inner
            )
        if isinstance(node, ast.Assign | ast.AnnAssign):
            stores = [part for part in _run_at_once(node) if isinstance(getattr(part, "ctx", None), ast.Store)]
            only_names = not any(isinstance(part, ast.Attribute | ast.Subscript) for part in stores)
            return only_names and self._is_harmless(node)
        if isinstance(node, ast.ClassDef):
            return self._is_harmless(node) and (_may_hold_tests(node) or all(map(self._is_inert, node.body)))
        if isinstance(node, ast.Expr):
            return isinstance(node.value, ast.Constant)
        return isinstance(node, Function | ast.Import | ast.ImportFrom | ast.Pass) and self._is_harmless(node)

    def _is_harmless(self, node: ast.AST) -> bool:
        return next(self._unknown_calls(node), None) is None

    def _unknown_calls(self, node: ast.AST, inside: frozenset[str] = frozenset()) -> Iterator[ast.AST]:
        """Those that are made when the file is imported, and that might change something."""
        decorators = getattr(node, "decorator_list", [])
        calls = [part for part in _run_at_once(node) if isinstance(part, ast.Call)]
        for call in [*calls, *(mark for mark in decorators if not isinstance(mark, ast.Call))]:
            name = ast.unparse(call.func if isinstance(call, ast.Call) else call)
            if name in self._marks:
                continue
            if name in self._functions and name not in inside:
                steps = self._functions[name].body
                if any(next(self._unknown_calls(step, inside | {name}), None) for step in steps):
                    yield call
            elif not _HARMLESS_CALL.fullmatch(name) and not (
                call in decorators and _HARMLESS_DECORATOR.fullmatch(name)
            ):
                yield call
        if isinstance(node, ast.ClassDef) and not _may_hold_tests(node):
            for member in node.body:
                is_definition = isinstance(member, Function | ast.ClassDef | ast.Assign | ast.AnnAssign)
                if is_definition:
                    yield from self._unknown_calls(member, inside)
                elif not self._is_inert(member):
                    yield member

    def _is_patch(self, node: ast.AST) -> bool:
        """One that nothing undoes outlasts its test."""
        if isinstance(node, ast.Call):
            if isinstance(node.func, ast.Name) and node.func.id in ("setattr", "delattr") and node.args:
                return _root(node.args[0]) in self._imported
            is_started = isinstance(node.func, ast.Attribute) and node.func.attr in ("start", "__enter__")
            is_patcher = is_started and "patch" in ast.unparse(node.func).lower()
            return is_patcher or _last_name(node) == "MonkeyPatch"
        if isinstance(node, ast.Assign | ast.Delete | ast.AugAssign):
            targets = [node.target] if isinstance(node, ast.AugAssign) else node.targets
            return any(not isinstance(target, ast.Name) and _root(target) in self._imported for target in targets)
        return False


def _rivals(node: Function, scope: Scope) -> list[str]:
    """What could take a test's place: a later binding of its name, or a method of a subclass."""
    return [node.name, *(f"below {name} test {node.name}" for name in scope[-1:])]


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"


def _may_hold_tests(node: ast.ClassDef) -> bool:
    has_tests = any(isinstance(member, Function) and member.name.startswith("test") for member in node.body)
    return has_tests or node.name.startswith("Test") or any("Test" in ast.unparse(base) for base in node.bases)


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Without the bodies of functions and classes."""
    yield node
    body = (
        node.body if isinstance(node, Function | ast.ClassDef) else [node.body] if isinstance(node, ast.Lambda) else []
    )
    for child in ast.iter_child_nodes(node):
        if child not in body:
            yield from _run_at_once(child)


def _binds(node: ast.stmt) -> frozenset[str]:
    """A `yield` or a `global` changes the meaning of a whole function, as if it bound every name."""
    names = set()
    for part in _run_at_once(node):
        if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            names.add(part.id)
        elif isinstance(part, Function | ast.ClassDef | ast.ExceptHandler):
            names.add(part.name or "")
        elif isinstance(part, ast.alias):
            names.add(_bound_by(part))
        elif isinstance(part, ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal):
            names.add("*")
    return frozenset(names)


def _uses(nodes: Iterable[ast.AST]) -> frozenset[str]:
    """Fixtures are asked for by a parameter's name, or in a string."""
    names = set()
    for part in (part for node in nodes for part in ast.walk(node)):
        if isinstance(part, ast.Name):
            names.add(part.id)
        elif isinstance(part, ast.arg):
            names.add(part.arg)
        elif isinstance(part, ast.Attribute) and (_root(part) in ("self", "cls") or isinstance(part.value, ast.Call)):
            names.add(part.attr)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str) and part.value.isidentifier():
            names.add(part.value)
    return frozenset(names)


def _fixture_mark(node: Function) -> str:
    marks = [mark for mark in node.decorator_list if "fixture" in _last_name(mark)]
    return " ".join(ast.unparse(mark) for mark in marks if "usefixtures" not in _last_name(mark))


def _last_name(node: ast.expr) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else _root(node)


def _fixture_names(node: ast.stmt) -> frozenset[str]:
    if not isinstance(node, Function) or not (mark := _fixture_mark(node)):
        return frozenset()
    return frozenset(re.findall(r"\bname='(\w+)'", mark) or [node.name])


def _is_mark(node: ast.expr) -> bool:
    return isinstance(node, ast.Call | ast.Attribute) and ast.unparse(node).startswith(
        ("pytest.mark.", "unittest.skip")
    )


def _is_parametrize(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and _last_name(node) == "parametrize" and len(node.args) == 2


def _without_rows(decorator: ast.expr) -> tuple[ast.expr, list[str]]:
    if _is_parametrize(decorator):
        names, rows = decorator.args
        if isinstance(rows, ast.List | ast.Tuple):
            return ast.Call(decorator.func, [names], decorator.keywords), [ast.dump(row) for row in rows.elts]
    return decorator, []
