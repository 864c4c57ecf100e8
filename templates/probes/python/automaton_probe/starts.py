"""The start of pytest, and of the programs that stand around a runner."""

import os
import sys

from . import claims
from .records import BUILD, Records, Request

_COVERAGE_REPORTS = ("annotate", "combine", "html", "json", "lcov", "report", "xml")


def attach_to_pytest(module):
    """A plugin that a variable names would stop every pytest that inherits the variable and cannot import it."""
    get_config = module.get_config

    def get_config_with_probe(*arguments, **options):
        config = get_config(*arguments, **options)
        if claims.is_free():
            from .for_pytest import Plugin

            claims.claim()
            config.add_cleanup(claims.release)
            config.pluginmanager.register(Plugin(), "automaton-probe")
        return config

    module.get_config = get_config_with_probe


def attach_to_coverage(module):
    """A few tests meet no threshold."""
    command_line = module.CoverageScript.command_line

    def without_reports(script, words):
        is_report = bool(words) and words[0] in _COVERAGE_REPORTS
        if is_report and claims.is_free() and Request(os.path.join(claims.FOLDER, "pytest")).is_narrowed:
            return 0
        return command_line(script, words)

    module.CoverageScript.command_line = without_reports


def attach_to_launcher(module):
    """tox and nox choose the variables that their commands get."""

    def pass_on(event, arguments):
        if event == "subprocess.Popen" and isinstance(arguments[3], dict) and claims.is_free():
            claims.show(arguments[3])

    sys.addaudithook(pass_on)


def note_broken_script(traceback):
    """A file of tests that is run as a script, and fails before it comes to `unittest.main()`."""
    # Python 3.14 has taken `__file__` away by now.
    script = getattr(sys.modules["__main__"], "__file__", "") or "".join(sys.argv[:1])
    if not claims.is_free() or not os.path.isfile(script):
        return
    with open(script, "rb") as source:
        before, call, _ = source.read().rpartition(b"unittest.main(")
    if call and (traceback is None or traceback.tb_lineno <= before.count(b"\n")):
        folder = os.path.join(claims.FOLDER, "unittest")
        file = Request(folder).relative(script)
        Records(folder).result(file, file, "", "failed", BUILD)
