"""The command line of `go test`, and its patterns of tests."""

import os
import re

_FOR_LISTING = ("tags", "mod", "modfile", "overlay", "race", "msan", "asan")
_SWITCHES = re.compile(
    r"[acnvxh]|help|json|race|msan|asan|cover|work|short|failfast|fullpath|benchmem|trimpath|buildvcs|linkshared"
    r"|modcacherw|artifacts"
)
_WITH_VALUES = re.compile(
    r"[Cop]|run|skip|list|count|cpu|parallel|timeout|shuffle|vet|exec|toolexec|tags|mod|modfile|overlay|pgo|pkgdir"
    r"|bench(time)?|fuzz(time|minimizetime)?|cover(mode|pkg)|\w+profile(rate|fraction)?|trace|outputdir|\w+flags"
    r"|buildmode|compiler|installsuffix"
)


class Arguments:
    def __init__(self, words):
        """`words` are those after `test`."""
        self.flags = []
        """Pairs of a name and a value, for the flags that go itself knows."""
        self.packages = []
        self.own = []
        """For the test binary. From the first of them on, no word is a package."""
        words = list(words)
        while words:
            word = words.pop(0)
            name, equals, value = re.sub(r"^--?(test\.)?", "", word).partition("=")
            if word in ("-args", "--args", "--"):
                self.own += [word, *words]
                break
            if not word.startswith("-"):
                (self.own if self.own else self.packages).append(word)
            elif _SWITCHES.fullmatch(name):
                self.flags.append((name, value if equals else "true"))
            elif _WITH_VALUES.fullmatch(name) and (equals or words):
                self.flags.append((name, value if equals else words.pop(0)))
            else:
                self.own.append(word)

    def value(self, name):
        inherited = [word.lstrip("-").partition("=") for word in os.environ.get("GOFLAGS", "").split()]
        flags = [(key, value if equals else "true") for key, equals, value in inherited] + self.flags
        return dict(flags).get(name, "")

    def is_on(self, name):
        return self.value(name) not in ("", "false", "0")

    def words(self, without=()):
        return [f"-{name}={value}" for name, value in self.flags if name not in ("C", *without)]

    def words_for_listing(self):
        return [f"-{name}={value}" for name, value in self.flags if name in _FOR_LISTING]

    def admitted(self, test):
        """Patterns that run as much of the test as `-run` and `-skip` let run: none, if they leave it out."""
        parts = test.split("/")
        skips = _alternatives(self.value("skip")) if self.value("skip") else []
        if any(len(levels) <= len(parts) and _fits(levels, parts) for levels in skips):
            return []
        exact = ["^" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", part) + "$" for part in parts]
        runs = _alternatives(self.value("run"))
        return ["/".join(exact + levels[len(parts) :]) for levels in runs if _fits(levels, parts)]


def _alternatives(pattern):
    """Each is a list of expressions, one for each level of a test's name."""
    alternatives = [[""]]
    depth = 0
    for token in re.findall(r"\\.|\[(?:\\.|[^]])*\]|.", pattern):
        if token in ("(", ")"):
            depth += 1 if token == "(" else -1
        if token == "|" and not depth:
            alternatives.append([""])
        elif token == "/" and not depth:
            alternatives[-1].append("")
        else:
            alternatives[-1][-1] += token
    return alternatives


def _fits(levels, parts):
    """Raises `re.error` for the few expressions that only Go knows."""
    return all(re.search(level.replace(" ", "_"), parts[n]) for n, level in enumerate(levels[: len(parts)]))
