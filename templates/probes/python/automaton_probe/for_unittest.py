"""unittest, and the runners that are built on it, such as Django's."""

import inspect
import os
import sys
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cached_property
from importlib.util import find_spec
from time import perf_counter

from . import claims
from .records import ASSERTION, BUILD, Records, Request
from .tracing import Tracer

# unittest leaves the frames of such a module out of its tracebacks.
__unittest = True


class _Process:
    """Nothing is read or written until tests are loaded, since many programs import unittest only for its mocks."""

    folder = os.path.join(claims.FOLDER, "unittest")

    @cached_property
    def request(self):
        return Request(self.folder)

    @cached_property
    def records(self):
        return Records(self.folder)

    @cached_property
    def tracer(self):
        return Tracer(self.request, self.records)


_process = _Process()
_started_in = os.getcwd()


def _around(owner, name):
    """Puts a function in the place of a method, for the outermost run only. It is given that method first."""

    def replace(function):
        original = getattr(owner, name)

        def method(*arguments, **options):
            if claims.is_free():
                return function(original, *arguments, **options)
            return original(*arguments, **options)

        setattr(owner, name, method)

    return replace


def attach(unittest):
    _around(unittest.TestSuite, "run")(_run_suite)

    @_around(unittest.TestLoader, "_match_path")
    def match_path(original, loader, name, path, pattern):
        request = _process.request
        # A doctest, or a class from a file that discovery passes over, may be brought in by any other file.
        can_narrow = all(fnmatch(os.path.basename(place), pattern) for place in request.places)
        return original(loader, name, path, pattern) and (not can_narrow or request.needs(request.relative(path)))

    @_around(unittest.TestLoader, "loadTestsFromName")
    def load_by_name(original, loader, name, module=None):
        """By itself it stops at any error but an ImportError, and keeps only a part of the name."""
        if module is not None:
            return original(loader, name, module)
        try:
            suite = original(loader, name, module)
        except unittest.SkipTest:
            raise
        except Exception:
            suite, _ = unittest.loader._make_failed_import_test(name, loader.suiteClass)
        for test in _tests_in(suite):
            if _is_failed_import(test) and f".{test._testMethodName}." in f".{name}.":
                test.module_name = name
        return suite

    @_around(unittest.TestProgram, "runTests")
    def run_tests(original, program):
        try:
            original(program)
        except SystemExit:
            # The records tell of any failure, and the check may have other chosen tests to come to.
            if _process.request.is_narrowed and hasattr(program, "result"):
                raise SystemExit(0) from None
            raise


def attach_to_django(module):
    _around(module.ParallelTestSuite, "run")(_run_suite)

    @_around(module.DiscoverRunner, "build_suite")
    def build_suite(original, runner, *arguments, **options):
        """Narrowed here, so that Django makes only the databases that the chosen tests need."""
        runner.failfast = False
        # Without tblib the first failure in a worker ends the whole run.
        if _process.request.is_narrowed or _process.request.tracing or not find_spec("tblib"):
            runner.parallel = min(runner.parallel, 1)
        suite = original(runner, *arguments, **options)
        _narrow(suite)
        return suite

    @_around(module.DiscoverRunner, "suite_result")
    def suite_result(original, *arguments, **options):
        return 0 if _process.request.is_narrowed else original(*arguments, **options)


def _run_suite(original, suite, result, *arguments, **options):
    _narrow(suite)
    result.failfast = False
    claims.claim()
    try:
        with _Listener(suite).attached_to(result):
            return original(suite, result, *arguments, **options)
    finally:
        claims.release()


def _narrow(suite):
    request = _process.request
    if not request.is_narrowed:
        return
    kept = []
    for member in getattr(suite, "_tests", ()):
        if hasattr(member, "__iter__"):
            _narrow(member)
            kept.append(member)
            continue
        test = _describe(member)
        if request.runs(test[0]) or (_is_failed_import(member) and request.needs(test[0])):
            kept.append(member)
        elif request.listing and test[2]:
            _process.records.result(*test, "listed")
    suite._tests = kept


class _Listener:
    """Hears what a result hears. Each method is named after the one that it comes before."""

    def __init__(self, suite):
        self._records = _process.records
        self._tracer = _process.tracer
        self._by_owner = {}
        for test in _tests_in(suite):
            kind = type(test)
            for owner in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                self._by_owner.setdefault(owner, []).append(_describe(test))
        self._running = None
        self._outcome = "passed"
        self._fault = ""
        self._began = 0.0

    @contextmanager
    def attached_to(self, result):
        names = [name for name in vars(_Listener) if name.startswith(("add", "start", "stop"))]
        earlier = dict(vars(result))
        for name in names:
            if hasattr(result, name):
                setattr(result, name, _one_after_the_other(getattr(self, name), getattr(result, name)))
        try:
            yield
        finally:
            for name in names:
                vars(result).pop(name, None)
                if name in earlier:
                    setattr(result, name, earlier[name])

    def startTest(self, test):
        self._running = _describe(test)
        self._outcome = ""
        self._fault = ""
        self._records.begin(*self._running)
        self._began = perf_counter()
        self._tracer.start()

    def stopTest(self, test):
        if self._running is None:
            return
        self._tracer.stop(self._running[0])
        # With no outcome, it was interrupted.
        if self._outcome and (self._running[2] or self._fault):
            self._records.result(*self._running, self._outcome, self._fault, perf_counter() - self._began)
        elif self._outcome:
            self._records.withdraw(self._running[0])
        self._running = None

    def addSuccess(self, test):
        self._tell(test, "passed")

    def addSkip(self, test, reason):
        self._tell(test, "skipped")

    def addExpectedFailure(self, test, error):
        self._tell(test, "skipped")

    def addUnexpectedSuccess(self, test):
        self._tell(test, "failed", ASSERTION)

    def addFailure(self, test, error):
        # doctest calls it a failure when an example raises.
        is_crash = hasattr(test, "_dt_test") and "\nException raised:\n" in str(error[1])
        self._tell(test, "failed", "Exception" if is_crash else ASSERTION)

    def addError(self, test, error):
        if _is_failed_import(test):
            self._tell(test, "failed", BUILD)
        else:
            self._tell(test, "failed", ASSERTION if issubclass(error[0], AssertionError) else error[0].__name__)

    def addSubTest(self, test, subtest, error):
        if error is None:
            self._tell(test, "passed")
        elif issubclass(error[0], test.failureException):
            self.addFailure(test, error)
        else:
            self.addError(test, error)

    def _tell(self, test, outcome, fault=""):
        if self._running is None:
            # The set-up or tear-down of a class or a module is described as `setUpClass (module.Class)`.
            is_fixture = type(test).__name__ == "_ErrorHolder"
            owner = str(test).partition("(")[2].rstrip(")")
            for each in self._by_owner.get(owner, ()) if is_fixture else [_describe(test)]:
                self._records.result(*each, outcome, fault)
            return
        is_one_skipped_part = outcome == "skipped" and self._outcome == "passed" and hasattr(test, "test_case")
        if not self._fault and not is_one_skipped_part:
            self._outcome = outcome
            self._fault = fault


def _one_after_the_other(first, second):
    def both(*arguments, **options):
        first(*arguments, *options.values())
        return second(*arguments, **options)

    return both


def _tests_in(suite):
    if hasattr(suite, "__iter__"):
        for member in suite:
            yield from _tests_in(member)
    elif suite is not None:
        yield suite


def _is_failed_import(test):
    return type(test).__name__ == "_FailedTest"


def _describe(test):
    """Its id, file and name. Module names depend on how the runner was started, so the id is as pytest has it."""
    kind = type(test)
    name = getattr(test, "_testMethodName", "")
    if kind.__module__ == "unittest.loader":
        module = getattr(test, "module_name", name)
        file = _file_of_module(module)
        return file or module, file, ""
    doctest = getattr(test, "_dt_test", None)
    if doctest:
        file = _relative(doctest.filename)
        return f"{file}::{doctest.name}", file, doctest.name.rpartition(".")[2]
    file = _relative(getattr(sys.modules.get(kind.__module__), "__file__", None))
    usual = f"{kind.__module__}.{kind.__qualname__}.{name}"
    own = test.id() if hasattr(test, "id") and callable(test.id) else usual
    # Scenarios and other generated tests share a method, and differ in their ids.
    rest = f"{kind.__qualname__}::{name}{own[len(usual) :]}" if own.startswith(usual) else own
    code = getattr(inspect.unwrap(getattr(kind, name, None)), "__code__", None)
    defined_in = _relative(code.co_filename) if code and code.co_name == name else ""
    return f"{file or kind.__module__}::{rest}", defined_in or file, name


def _relative(path):
    file = _process.request.relative(os.path.join(_started_in, path)) if path else ""
    return "" if "site-packages" in file else file


def _file_of_module(name):
    """The name may go on to a class and a method."""
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        for folder in sys.path:
            stem = os.path.join(folder, *parts[:length])
            # A package that imports is not at fault for a module that it lacks.
            is_sound = length < len(parts) and ".".join(parts[:length]) in sys.modules
            for path in (stem + ".py", os.path.join(stem, "__init__.py")):
                if os.path.isfile(path) and not is_sound and _relative(path):
                    return _relative(path)
    return ""
