"""The packages that a command names, and the tests in their source. Asking go for those would link every package."""

import json
import os
import re
import subprocess
from functools import cached_property

_FORMAT = (
    '[{{printf "%q" .ImportPath}}, {{printf "%q" .Dir}}, {{with .Module}}{{printf "%q, %q" .Path .Dir}}{{else}}"", ""'
    '{{end}}{{range .TestGoFiles}}, {{printf "%q" .}}{{end}}{{range .XTestGoFiles}}, {{printf "%q" .}}{{end}}]'
)
_TEXT = re.compile(r"""//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
_FUNCTION = re.compile(r"^func\s+((Test|Fuzz|Example)(\w*))\s*\(([^)]*)\)(.*?)(?=^func\s|\Z)", re.DOTALL | re.MULTILINE)
_OUTPUT = re.compile(r"(//|/\*)\s*(unordered )?output:", re.IGNORECASE)


class Package:
    def __init__(self, request, fields):
        self._request = request
        self.path, self._folder, self.module, self.module_folder, *self._files = fields
        self.place = (request.relative(self._folder) if self._folder else "") or self.path

    def describe(self, test):
        """Its id, file and name."""
        name = test.partition("/")[0]
        return f"{self.place}::{test}", self.tests.get(name, ""), name

    @cached_property
    def tests(self):
        """The file of each."""
        found = {}
        for name in self._files:
            path = os.path.join(self._folder, name)
            with open(path, errors="replace", encoding="utf-8") as file:
                found.update(dict.fromkeys(_tests_in(file.read()), self._request.relative(path)))
        return found


def list_packages(go, arguments, request, environment):
    """By import path. None if go cannot tell."""
    command = [go, "list", "-e", "-find", "-f", _FORMAT, *arguments.words_for_listing(), *arguments.packages]
    listed = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if listed.returncode:
        return None
    packages = [Package(request, json.loads(line)) for line in listed.stdout.splitlines()]
    return {package.path: package for package in packages}


def _tests_in(source):
    code = _TEXT.sub(lambda text: "\0" if _OUTPUT.match(text[0]) else " ", source)
    for name, kind, rest, parameters, body in _FUNCTION.findall(code):
        # An example runs only if it says what it prints.
        runs = "\0" in body if kind == "Example" else not parameters.rstrip(", \n").endswith("M")
        if runs and not rest[:1].islower():
            yield name
