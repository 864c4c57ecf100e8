"""The globs in a plan's `Scope:`."""

from __future__ import annotations

import re

from gitflow_agent.rules.fields import LINE_LIMIT, LIST_LIMIT
from gitflow_agent.rules.reading.markdown import Line, Misread

SCOPE_HINT = (
    "write `Scope: GLOB, GLOB`, with backticks around a path that has spaces; without that line, the task's scope holds"
)
_ACTION = (
    r"\W{0,2}(?:create|modify|edit|update|add|new|change|delete|remove|rewrite|tests?|docs?)\W{0,2}(?::\**\s+|\s+(?=`))"
)
_NOT_TO_CHANGE = r"\W{0,2}(?:(?:read|reference|verify|see)\W{0,2}:\**\s|tests?\W{0,2}:\**\s+(?:none\b|\())"
_GLOB = r"(!?)`([^`]+)`|((?:\{[^{}]*\}|[^\s,;`])+)"
_REMARK = r"\s+\((?:[^()]|\([^()]*\))*\)"
_NO_PATH = r"none|n/a|tbd|todo|all|any|everything|nothing|same|unchanged|small|medium|large|x?[sml]|and|or|\W"
_NARROWING = r"\b(?:except|excluding|exclude[sd]?|but not|read[- ]only|(?:not|never|don't) (?:touch|edit|modif|change))"


def has_path(text: str) -> bool:
    return bool(re.search(r"[\w*]/|\*\.\w|\w\w\.[a-z]{1,5}\b", text))


def read_globs(value: str, line: Line) -> tuple[list[str], bool]:
    """The globs, and whether the line says more than they do."""
    if re.match(_NOT_TO_CHANGE, value, re.IGNORECASE):
        return [], True
    action = re.match(_ACTION, value, re.IGNORECASE)
    rest = value[action.end() :] if action else value
    if re.fullmatch(r"\[.*, .*\]|\[[\"'].*\]|\[[^\[\]]*/[^\[\]]*\]", rest):
        rest = rest[1:-1]
    globs = []
    remarks = []
    while rest:
        match = re.match(_GLOB, rest)
        if not match:
            raise _no_globs(value, line)
        written = match[1] + match[2].strip() if match[2] else _bare(match[3])
        if not match[2] and re.fullmatch(_NO_PATH, written, re.IGNORECASE) and written != "*":
            raise _no_globs(value, line)
        if (match[3] or "").rstrip("*").endswith(":") and not has_path(written):
            raise _no_globs(value, line)
        path = re.sub(r":L?\d[\d,–-]*$|::\w+$", "", written)
        globs += [_checked(each, line) for each in _expanded(path, line)]
        remarks.append(written.removeprefix(path))
        rest = rest[match.end() :]
        if remark := re.match(_REMARK, rest):
            remarks.append(remark[0])
            rest = rest[remark.end() :]
        if re.match(r"\s+(?:[—–#]|--? )|:(?:\s|$)", rest) or (match[3] or "").endswith(":"):
            remarks.append(rest)
            if re.search(r"[,;] *`?[\w.*-]+/[\w./*-]*`?(?: *$| [—–(-]|,)", rest):
                raise Misread(line, "it is unclear whether the paths after the remark are in the scope", SCOPE_HINT)
            break
        separator = re.match(r"\s*[,;]\s*(?:and\s+)?|\s+(?:and|&|\+)\s+|\s+(?=`)|\.?\s*$", rest)
        if not separator:
            raise _no_globs(value, line)
        rest = rest[separator.end() :]
    if re.search(_NARROWING, " ".join(remarks), re.IGNORECASE):
        raise Misread(line, "a remark cannot narrow a scope", "leave the path out, or exclude it with `!GLOB`")
    return globs, bool(action) or any(remarks)


def scope_line(globs: list[str]) -> str:
    return "Scope: " + ", ".join(each if re.fullmatch(r"[\w./-]*[./][\w/-]*", each) else f"`{each}`" for each in globs)


def _bare(word: str) -> str:
    """Without the quotes, emphasis, link or full stop around it."""
    word = re.sub(r"(?<=[\w/*\"'])[.:]$", "", word)
    around = re.fullmatch(r"[\"'“‘](.+)[\"'”’]|\*\*(\w[^*]*[./][^*]*)\*\*|\[([^\]]+)\]\(.*\)", word)
    return (around[1] or around[2] or around[3]) if around else word


def _expanded(glob: str, line: Line) -> list[str]:
    """Gitignore globs know no braces."""
    pending = [glob]
    done = []
    while pending:
        each = pending.pop(0)
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", each):
            pending[:0] = [
                each[: braces.start()] + part.strip() + each[braces.end() :] for part in braces[1].split(",")
            ]
        else:
            done.append(each)
        if len(pending) + len(done) > LIST_LIMIT:
            raise Misread(line, f"these braces give more than {LIST_LIMIT:,} globs", "use a wildcard")
    return done


def _checked(glob: str, line: Line) -> str:
    parts = glob.removeprefix("!").split("/")
    if ".." in parts or parts[0] == "~" or re.match(r"[A-Za-z]:[/\\]|\w+://", glob):
        raise Misread(
            line, f"`{glob}` is not a path from the top of the repository", "write it from there, without `..`"
        )
    if re.search(r"\\\w", glob):
        raise Misread(line, f"`{glob}` has a backslash between folders", "write `/`")
    is_sketch = re.search(r"[,<>|…]|\.\.\.(?!\w+\])|(?<!\{)\{[^{}]*\}(?!\})", glob)
    if is_sketch or not glob.strip("!./ ") or len(glob) > LINE_LIMIT:
        raise _no_globs(glob, line)
    # Web frameworks name folders `[id]`, which as a glob would be one letter.
    return re.sub(r"(?:(?<=/)|^)(\[{1,2})(?=(?:\.\.\.)?[a-z][A-Za-z_]+\]{1,2}(?:/|\.\w|$))", _escaped, glob)


def _escaped(brackets: re.Match[str]) -> str:
    return brackets[1].replace("[", "\\[")


def _no_globs(value: str, line: Line) -> Misread:
    return Misread(line, f"`{value}` is not a list of paths or globs", SCOPE_HINT)
