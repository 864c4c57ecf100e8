"""The lines of the project that one test runs."""

import os
import sys
import threading
from os.path import normpath

from . import claims

_NEW_PROCESS = frozenset(("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn"))
# Neither a debugger's, nor coverage's, nor a profiler's.
_TOOL = 4


class Tracer:
    def __init__(self, request, records):
        self._request = request
        self._records = records
        self._folder = os.getcwd()
        self._files = {}
        self._lines = {}
        self._is_whole = True
        self._earlier = None
        self._monitoring = getattr(sys, "monitoring", None)
        if request.tracing:
            sys.addaudithook(self._on_audit)

    def start(self):
        if not self._request.tracing:
            return
        self._lines = {}
        self._is_whole = True
        if self._monitoring:
            if self._monitoring.get_tool(_TOOL) is None:
                self._monitoring.use_tool_id(_TOOL, "automaton")
            events = self._monitoring.events
            self._monitoring.register_callback(_TOOL, events.LINE, self._on_line)
            self._monitoring.register_callback(_TOOL, events.PY_START, self._on_start)
            self._monitoring.set_events(_TOOL, events.LINE | events.PY_START)
            self._monitoring.restart_events()
        else:
            self._earlier = sys.gettrace()
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def stop(self, test):
        """A test whose lines we may have missed gets no trace, rather than a false one."""
        if not self._request.tracing:
            return
        if self._monitoring:
            self._monitoring.set_events(_TOOL, 0)
        else:
            self._is_whole &= sys.gettrace() == self._on_call
            sys.settrace(self._earlier)
            threading.settrace(None)
        if self._is_whole:
            self._records.trace([test], {file: sorted(lines) for file, lines in list(self._lines.items())})

    def _on_audit(self, event, arguments):
        if event in _NEW_PROCESS:
            self._is_whole = False

    def _on_line(self, code, line):
        if self._file(code.co_filename) and not self._note(sys._getframe(1), line):
            return None
        return self._monitoring.DISABLE

    def _on_start(self, code, offset):
        """Python reports no line for a lambda, or a function, that is all on the line where it begins."""
        is_one_line = self._file(code.co_filename) and len({line for _, _, line in code.co_lines() if line}) == 1
        if is_one_line and not self._note(sys._getframe(1), code.co_firstlineno):
            return None
        return self._monitoring.DISABLE

    def _on_call(self, frame, event, argument):
        return self._on_step if self._file(frame.f_code.co_filename) else None

    def _on_step(self, frame, event, argument):
        if event == "line":
            self._note(frame, frame.f_lineno)
        return self._on_step

    def _note(self, frame, line):
        """False during an import, which falls to whichever test comes first."""
        file = self._files[frame.f_code.co_filename]
        if line in self._lines.get(file, ()):
            return True
        while frame:
            if frame.f_code.co_name == "_find_and_load":
                return False
            frame = frame.f_back
        self._lines.setdefault(file, set()).add(line)
        return True

    def _file(self, path):
        """By its text alone, since the test may be watching or replacing what reads the disk."""
        if path not in self._files:
            whole = normpath(path if path.startswith("/") else f"{self._folder}/{path}")
            inside = whole[len(self._request.root) + 1 :] if whole.startswith(self._request.root + "/") else ""
            is_ours = (
                not path.startswith("<") and "site-packages/" not in inside and not whole.startswith(claims.SCRATCH)
            )
            self._files[path] = inside if is_ours else ""
        return self._files[path]
