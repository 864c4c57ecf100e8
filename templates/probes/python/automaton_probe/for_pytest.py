"""The plugin for pytest 6 and later."""

import inspect
import os

import pytest

from . import claims
from .records import ASSERTION, BUILD, Records, Request
from .tracing import Tracer

# Fewer tests are done before xdist's workers have started.
_WORTH_WORKERS = 200
_FAILED_OR_EMPTY = (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Plugin:
    def __init__(self):
        folder = os.path.join(claims.FOLDER, "pytest")
        self._request = Request(folder)
        self._records = Records(folder)
        self._tracer = Tracer(self._request, self._records)
        self._node_ids = {}
        self._reports = []
        self._faults = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config):
        if self._request.is_narrowed:
            # pytest-cov starts in this very hook.
            early_config.known_args_namespace.cov_source = []
        outcome = yield
        if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
            file = self._request.relative(str(outcome.excinfo[1].path))
            self._records.result(file, file, "", "failed", BUILD)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config):
        options = vars(config.option)
        # Each of these would let one failure, of this run or of the last, hide other tests.
        options.update(maxfail=0, continue_on_collection_errors=True, lf=False, stepwise=False, stepwise_skip=False)
        if self._request.is_narrowed:
            options.update(cov_source=[])
            if self._request.listing or len(self._request.only) < _WORTH_WORKERS:
                options.update(numprocesses=0, dist="no", distload=False, tx=[])
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session):
        if session.config.pluginmanager.has_plugin("dsession"):
            # This process runs no test. Each of xdist's workers keeps its own records.
            claims.show(os.environ)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        # Folders are still entered, since a conftest.py in any of them may deselect a chosen test.
        if isinstance(collector, pytest.File) and not self._is_needed(collector):
            collector.collect = list
        file = self._request.relative(_path(collector))
        self._records.begin(file, file, "", BUILD)
        outcome = yield
        # The session raises when the command names a test that is not there.
        is_broken = not isinstance(collector, pytest.Session) if outcome.excinfo else outcome.get_result().failed
        if is_broken:
            self._records.result(file, file, "", "failed", BUILD)
        else:
            self._records.withdraw(file)

    def pytest_itemcollected(self, item):
        """Before other plugins add to its id."""
        self._node_ids[item] = item.nodeid

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_finish(self, session):
        """By now the project's own settings and hooks have had their say."""
        chosen = []
        for item in session.items:
            test = self._describe(item)
            if self._request.runs(test[0]):
                chosen.append(item)
            elif self._request.listing and not session.config.option.collectonly:
                self._records.result(*test, "listed")
        session.items[:] = chosen
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item):
        test = self._describe(item)
        self._reports = []
        self._faults = []
        self._records.begin(*test)
        self._tracer.start()
        outcome = yield
        self._tracer.stop(test[0])
        if not outcome.excinfo:
            seconds = sum(report.duration for report in self._reports if not _is_of_subtest(report))
            self._records.result(*test, *self._outcome(), seconds)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call):
        outcome = yield
        if call.excinfo and not outcome.excinfo and outcome.get_result().failed:
            self._faults.append(_fault(call.excinfo.value))

    def pytest_runtest_logreport(self, report):
        if self._node_ids:
            self._reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_sessionfinish(self, session):
        yield
        # The records tell of any failure, and the check may have other chosen tests to come to.
        if self._request.is_narrowed and session.exitstatus in _FAILED_OR_EMPTY:
            session.exitstatus = pytest.ExitCode.OK

    def _outcome(self):
        if any(report.failed for report in self._reports):
            return "failed", self._faults[0] if self._faults else ASSERTION
        own = [report for report in self._reports if not _is_of_subtest(report)]
        has_passed = any(report.when == "call" and report.passed for report in own)
        is_excused = any(report.skipped or hasattr(report, "wasxfail") for report in own)
        return "passed" if has_passed and not is_excused else "skipped", ""

    def _is_needed(self, collector):
        path = _path(collector)
        file = self._request.relative(path)
        # Before pytest 8 a package is collected as this file.
        if not file or isinstance(collector, pytest.Package) or self._request.needs(file):
            return True
        # pytest stops if it cannot find a test that the command names.
        return any("::" in word and os.path.basename(path) in word for word in map(str, collector.config.args))

    def _describe(self, item):
        """Its id, file and name."""
        file = self._request.relative(_path(item))
        place, separator, rest = self._node_ids.get(item, item.nodeid).partition("::")
        test = (file or place) + separator + rest.replace(self._request.root + os.sep, "")
        name = getattr(item, "originalname", None) or item.name.partition("[")[0]
        if not isinstance(item, pytest.Function):
            return test, file, name.rpartition(".")[2] if hasattr(item, "dtest") else name
        # An inherited test is defined in another file than the one that it is collected from.
        code = getattr(inspect.unwrap(item.function), "__code__", None)
        if code and code.co_name == name and "site-packages" not in code.co_filename:
            file = self._request.relative(code.co_filename) or file
        return test, file, name


def _path(node):
    return str(getattr(node, "path", None) or node.fspath)


def _is_of_subtest(report):
    return hasattr(report, "context")


def _fault(error):
    kind = type(error).__name__
    if kind == "MultipleDoctestFailures" or kind.endswith("ExceptionGroup"):
        faults = [_fault(each) for each in getattr(error, "exceptions", None) or error.failures]
        return ASSERTION if ASSERTION in faults else faults[0]
    if kind == "UnexpectedException" and hasattr(error, "exc_info"):
        return error.exc_info[0].__name__
    if isinstance(error, pytest.fail.Exception):
        # That is how pytest-timeout ends a test.
        return "Timeout" if str(error).startswith("Timeout") else ASSERTION
    return ASSERTION if isinstance(error, AssertionError) or kind == "DocTestFailure" else kind
