"""The table of operators, and those of them that change conditions, signs, statements and calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ast_grep_py import SgNode

from gitflow_agent.evidence.syntax import kinds, literals, responses, results
from gitflow_agent.evidence.syntax.sites import (
    CodeSite,
    Flaw,
    FlawKind,
    condition_of,
    is_destructive_call,
    is_idle_call,
)
from gitflow_agent.rules.patterns import LazyPattern


def _both_ways(pairs: str) -> dict[str, str]:
    one_way = dict(pair.split("/") for pair in pairs.split())
    return one_way | {other: one for one, other in one_way.items()}


_OPPOSITES = _both_ways("==/!= ===/!== </>= >/<=") | {"in": "not in", "not in": "in", "is": "is not", "is not": "is"}
_BOUNDARIES = _both_ways("</<= >/>=")
_CONNECTIVES = _both_ways("and/or &&/||")
_ARITHMETIC = _both_ways("+/- <</>> &/|") | {"*": "+", "/": "*", "//": "*", "%": "*", "**": "*", "^": "|"}
_CALL_PAIRS = _both_ways(
    "min/max Min/Max any/all some/every floor/ceil Floor/Ceil upper/lower upcase/downcase toUpperCase/toLowerCase"
    " ToUpper/ToLower to_uppercase/to_lowercase to_ascii_uppercase/to_ascii_lowercase startswith/endswith"
    " startsWith/endsWith StartsWith/EndsWith starts_with/ends_with start_with?/end_with? HasPrefix/HasSuffix"
    " lstrip/rstrip trimStart/trimEnd trim_start/trim_end TrimLeft/TrimRight TrimPrefix/TrimSuffix"
    " strip_prefix/strip_suffix removeprefix/removesuffix indexOf/lastIndexOf partition/rpartition ljust/rjust"
    " padStart/padEnd is_some/is_none is_ok/is_err checked_add/checked_sub saturating_add/saturating_sub"
)
# Each gives the same type as it takes.
_TIDYING_METHODS = kinds.words(
    "strip lstrip rstrip chomp trim trimStart trimEnd Trim trim_start trim_end lower upper casefold title capitalize"
    " downcase toLowerCase toUpperCase ToLower ToUpper replace replaceAll Replace gsub removeprefix removesuffix"
    " filter sort sorted reverse rev slice uniq compact distinct abs round normalize"
)
_TIDYING_FUNCTIONS = LazyPattern(
    r"sorted|reversed|abs|round|Math\.(abs|round|floor|ceil|trunc)|math\.(Abs|Round|Floor|Ceil)"
    r"|strings\.(Trim\w*|ToLower|ToUpper|Replace\w*)"
)
# The code that follows such a condition depends on it, so that turning it round crashes or does not compile.
_PROTECTIVE = LazyPattern(r"\b(None|nil|null|undefined|isinstance|instanceof|typeof|hasattr|isArray|ok)\b")
_FAILING = LazyPattern(
    r"(raise|throw|fail|bail!|panic!?)[ (]|return Err\(|return .*\b(err|errors\.New|Errorf|Err[A-Z]\w*)\b"
)
_COUNTING = LazyPattern(r"(?i)\b(len|length|size|count|total|sum|index)\b")
_JUMPS = kinds.words("break_statement continue_statement break_expression continue_expression break next")
_LISTS = kinds.words("list set array dictionary object hash literal_value array_initializer")


def _lines_of(text: str) -> str:
    return "\n" * text.count("\n")


def _is_loop_header(site: CodeSite) -> bool:
    return site.loop is not None and any(outer.kind in kinds.LOOPS for outer in site.outward())


def _drives_loop(site: CodeSite) -> bool:
    """Whether the loop around it may never end without it."""
    if site.loop is None:
        return False
    condition = condition_of(site.loop)
    names = set(kinds.names_in(condition.text() if condition else "")) - {"True", "true", "self", "this"}
    return not names or not names.isdisjoint(kinds.names_in(re.split(r"[(=]", site.node.text())[0]))


def _is_guard(choice: SgNode) -> bool:
    """Whether it ends in an error."""
    body = kinds.first_field(choice, "consequence", "body")
    while body and body.kind() in kinds.BLOCKS:
        body = next(reversed(kinds.parts(body)), None)
    return bool(body and _FAILING.match(body.text()))


def _condition(site: CodeSite) -> Iterator[Flaw]:
    is_loop = site.kind in kinds.LOOPS
    if is_loop and not kinds.is_same(site.loop, site.node):
        return
    condition = condition_of(site.node)
    if condition and condition.kind() == "parenthesized_expression":
        condition = kinds.parts(condition)[-1]
    if condition is None or condition.kind() in kinds.BOOLEANS or condition.kind() == "empty_statement":
        return
    text = condition.text()
    place = kinds.span(condition)
    if condition.kind() in ("let_condition", "let_chain") or site.kind.startswith("until"):
        return
    if site.language == "python":
        turned, never, always = f"not ({text})", f"({text}) and False", f"({text}) or True"
    elif site.language in kinds.SCRIPTS:
        # TypeScript refuses what it can see is never reached.
        turned, never, always = f"!({text})", f"0 > 1 && ({text})", f"1 > 0 || ({text})"
    else:
        turned, never, always = f"!({text})", f"({text}) && false", f"({text}) || true"
    if site.kind.startswith("unless"):
        never, always = always, never
    if is_loop:
        yield Flaw(3, "branch", "a loop never entered", place, never)
    elif _is_guard(site.node):
        # Turned round, it would fail every call, which even a test that asserts nothing notices.
        yield Flaw(3 if "err != nil" in text else 0.5, "branch", "a condition never met", place, never)
    elif not _only_logs(site.node):
        later = 2.5 if _PROTECTIVE.search(text) else 0
        yield Flaw(1 + later, "branch", "a condition turned round", place, turned)
        yield Flaw(2, "branch", "a condition never met", place, never)
        yield Flaw(3 + later, "branch", "a condition always met", place, always)


def _only_logs(choice: SgNode) -> bool:
    body = choice.field("consequence")
    while body and body.kind() not in kinds.CALLS and len(inner := kinds.parts(body)) == 1:
        body = inner[0]
    return bool(body and body.kind() in kinds.CALLS and is_idle_call(body) and not choice.field("alternative"))


def _sign(site: CodeSite) -> Iterator[Flaw]:
    children = [child for child in site.node.children() if child.kind() not in kinds.COMMENTS]
    for left, sign, right in zip(children[::2], children[1::2], children[2::2], strict=False):
        old = sign.kind()
        place = kinds.span(sign)
        later = 3 if _PROTECTIVE.search(site.node.text()) else 0
        if old in _BOUNDARIES:
            yield Flaw(2, "branch", "a boundary moved", place, _BOUNDARIES[old])
        if _is_loop_header(site):
            continue
        if old in _OPPOSITES and not _is_whole_condition(site) and (old != "in" or site.language == "python"):
            yield Flaw(1.5 + later, "branch", "a comparison turned round", place, _OPPOSITES[old])
        elif old in _CONNECTIVES and not (site.language == "go" and _compare_one_thing(left, right)):
            yield Flaw(2 + later, "branch", "`and` and `or` swapped", place, _CONNECTIVES[old])
        elif old in _ARITHMETIC and _is_arithmetic(old, left, right):
            yield Flaw(
                1 if old in ("+", "-", "*", "/", "//") else 3, "value", "an operator swapped", place, _ARITHMETIC[old]
            )


def _is_whole_condition(site: CodeSite) -> bool:
    outer = next((outer for outer in site.outward() if outer.kind != "parenthesized_expression"), None)
    condition = condition_of(outer.node) if outer and outer.kind in kinds.CHOICES else None
    return condition is not None and condition.text().strip("()") == site.node.text().strip("()")


def _compare_one_thing(left: SgNode, right: SgNode) -> bool:
    """`go test` vets the code, and refuses `a == 1 && a == 2`."""
    subject = re.match(r"(.+?) [=!]= ", right.text())
    return subject is not None and subject[0] in left.text()


def _is_arithmetic(sign: str, left: SgNode, right: SgNode) -> bool:
    """Not text that is joined or repeated, a format that is filled in, or a path."""
    sides = (left, right)
    if any(side.kind() in kinds.TEXTS or side.kind() == "list" or '"' in side.text() for side in sides):
        return False
    if sign in ("+", "%"):
        return any(
            side.kind() in kinds.NUMBERS or _COUNTING.search(side.text()) or re.search(r" [-*/] ", side.text())
            for side in sides
        )
    return sign != "/" or not re.search(r"(?i)path|dir|root|folder", left.text())


def _update(site: CodeSite) -> Iterator[Flaw]:
    children = site.node.children()
    if len(children) != 3 or _is_loop_header(site) or _drives_loop(site):
        return
    left, sign, right = children
    old = sign.kind().removesuffix("=")
    if old in _ARITHMETIC and _is_arithmetic(old, left, right):
        yield Flaw(1.5, "value", "an operator swapped", kinds.span(sign), f"{_ARITHMETIC[old]}=")


def _negation(site: CodeSite) -> Iterator[Flaw]:
    sign = site.node.child(0)
    if sign is None or _is_loop_header(site) or _is_whole_condition(site):
        return
    if sign.kind() in ("not", "!"):
        yield Flaw(2, "branch", "a negation dropped", kinds.span(sign), "not not" if sign.kind() == "not" else "!!")
    elif sign.kind() == "-" and kinds.parts(site.node)[0].kind() not in kinds.NUMBERS:
        yield Flaw(1.5, "value", "a sign dropped", kinds.span(sign), " ")


def _range(site: CodeSite) -> Iterator[Flaw]:
    children = site.node.children()
    if len(children) == 3 and children[1].kind() == "..=":
        yield Flaw(2, "branch", "a boundary moved", kinds.span(children[1]), "..")


def _statement(site: CodeSite) -> Iterator[Flaw]:
    is_statement = (
        site.kind.endswith("_statement") or site.parent_kind in kinds.BLOCKS or "_modifier" in site.parent_kind
    )
    if not is_statement or _is_loop_header(site) or site.parent_kind == "for_clause":
        return
    if site.language != "ruby" and not site.kind.endswith("_statement"):
        return
    inner = kinds.parts(site.node)[0] if site.kind == "expression_statement" else site.node
    while inner.kind() in ("await", "await_expression", "try_expression"):
        inner = kinds.parts(inner)[0]
    kind = inner.kind()
    text = site.node.text()
    if _FAILING.match(text):
        if site.language in ("python", "ruby", "javascript") or _is_optional(site):
            yield _taken_out(site, 3 if text.endswith(" err") else 1, "branch", "an error taken out")
    elif kind in _JUMPS:
        if site.loop is None and _is_optional(site):
            yield _taken_out(site, 2, "branch", "a jump taken out")
    elif kind in kinds.RETURNS:
        if _is_optional(site) and not _drives_loop(site):
            yield _taken_out(site, 3, "branch", "an early return taken out")
    elif _drives_loop(site) or site.function is None:
        return
    elif kind in kinds.CALLS:
        if responses.ends_a_request(inner, site.language):
            return
        if not is_idle_call(inner) and not is_destructive_call(inner) and not _is_needed(site, kinds.callee(inner)):
            yield _taken_out(site, 1.5, "effect", "a call taken out")
    elif kind in ("update_expression", "inc_statement", "dec_statement", "delete_statement", "send_statement"):
        yield _taken_out(site, 1.5, "effect", "a step taken out")
    elif kind in kinds.ASSIGNMENTS and inner.field("right") and (target := inner.field("left")):
        name = site.function.field("name")
        is_first = name is not None and name.text() in ("__init__", "constructor", "initialize")
        is_update = kind in kinds.UPDATES or inner.children()[1].kind() not in ("=", ":")
        if is_update or re.search(r"[.\[@*]", target.text()):
            yield _taken_out(site, 7 if is_first else 2, "effect", "an assignment taken out")
        elif site.language == "go" or _is_optional(site):
            yield _taken_out(site, 3, "effect", "an assignment taken out")


def _is_needed(site: CodeSite, name: str) -> bool:
    """Without it the program would hang or not compile."""
    waits = re.search(r"(^|\.)(R?Unlock|R?Lock|Done|release|acquire|resolve|done|close|super|this)$", name)
    return bool(waits) or (site.language == "rust" and not site.node.text().endswith(";"))


def _is_optional(site: CodeSite) -> bool:
    """Whether it is under an `if` with no `else`, so that the code after it can do without it."""
    outer = site.parent
    while outer and outer.kind in kinds.BLOCKS:
        outer = outer.parent
    return outer is not None and outer.kind in kinds.CHOICES and outer.node.field("alternative") is None


def _taken_out(site: CodeSite, rank: float, kind: FlawKind, what: str) -> Flaw:
    """Where a compiler would miss the names that it uses, the statement stays and never runs."""
    text = site.node.text()
    if site.language == "python":
        nothing = f"({_lines_of(text)})" if "\n" in text else "pass"
    elif site.language == "ruby":
        nothing = f"(({text}) if false)"
    elif site.language in ("go", "rust"):
        nothing = f"if false {{ {text} }}"
    else:
        nothing = f"{{ if (0 > 1) {{ {text} }} }}"
    return Flaw(rank, kind, what, kinds.span(site.node), nothing)


def _call(site: CodeSite) -> Iterator[Flaw]:
    node = site.node
    function = node.field("function") or node
    name = kinds.first_field(function, "attribute", "property", "field", "method", "name") or function
    receiver = kinds.first_field(function, "object", "value", "receiver", "expression")
    if other := _CALL_PAIRS.get(name.text()):
        yield Flaw(1.5, "value", "a call swapped for its opposite", kinds.span(name), other)
    arguments = node.field("arguments")
    if _TIDYING_FUNCTIONS.fullmatch(kinds.callee(node)) and arguments and arguments.kind() in kinds.ARGUMENTS:
        kept = next(iter(kinds.parts(arguments)), None)
        if kept is None:
            return
        if site.language == "go":
            sort = "string" if function.text().startswith("strings") else "float64"
            dropped = f"func(v, _ {sort}) {sort} {{ return v }}({kept.text()}, {node.text()})"
        else:
            dropped = f"({kept.text()}{_lines_of(node.text().replace(kept.text(), '', 1))})"
        yield Flaw(1.5, "value", "a call dropped", kinds.span(node), dropped)
    elif receiver and name.text() in _TIDYING_METHODS and receiver.text() not in ("dataclasses", "self", "this"):
        place = (kinds.span(receiver)[1], kinds.span(node)[1])
        rest = node.text()[len(receiver.text()) :]
        if site.parent_kind != "expression_statement" and "\\\n" not in rest:
            # In Python a line may end only within brackets.
            gap = _lines_of(rest)
            whole = f"({receiver.text()}{gap})" if site.language == "python" else receiver.text() + gap
            yield Flaw(1.5, "value", "a call dropped", (kinds.span(node)[0], place[1]), whole)


def _element(site: CodeSite) -> Iterator[Flaw]:
    """Of a literal, or an argument that is given by name."""
    if site.parent is None or (site.parent_kind not in _LISTS and site.kind != "keyword_argument"):
        return
    is_argument = site.kind == "keyword_argument"
    after = site.node.next()
    before = site.node.prev()
    has_comma = after is not None and after.kind() == ","
    if not is_argument and not has_comma and (before is None or before.kind() != ","):
        return  # Even a test that asks only for something would notice that there is nothing.
    is_field = site.parent_kind in ("object", "dictionary", "hash")
    if is_field and site.language in kinds.TYPESCRIPT:
        return
    start, end = kinds.span(site.node)
    if after and has_comma:
        if kinds.span(after)[0] != end:
            return
        end += 1
    what = "an argument dropped" if is_argument else "an element dropped"
    yield Flaw(4 if is_argument or is_field else 3, "value", what, (start, end), _lines_of(site.node.text()))


_STATEMENTS = (kinds.RETURNS | _JUMPS | kinds.ASSIGNMENTS) | kinds.words(
    "expression_statement raise_statement throw_statement inc_statement dec_statement delete_statement call"
)
_TABLE: list[tuple[frozenset[str], Callable[[CodeSite], Iterator[Flaw]]]] = [
    (kinds.NUMBERS, literals.number),
    (kinds.BOOLEANS, literals.boolean),
    (kinds.CHARACTERS, literals.character),
    (kinds.TEXTS, literals.text),
    (kinds.words("regex"), literals.pattern),
    (kinds.RETURNS | {"yield"}, results.returned),
    (kinds.FUNCTIONS, results.last_value),
    (kinds.ASSIGNMENTS | kinds.DECLARATIONS, results.assigned),
    (kinds.ARGUMENTS | {"keyword_argument", "pair"}, results.passed),
    (kinds.CHOICES | kinds.LOOPS, _condition),
    (kinds.BINARIES, _sign),
    (kinds.ASSIGNMENTS, _update),
    (kinds.words("not_operator unary_operator unary_expression unary prefix_unary_expression"), _negation),
    (kinds.words("range_expression"), _range),
    (_STATEMENTS, _statement),
    (kinds.CALLS, _call),
]


def flaws_at(site: CodeSite) -> Iterator[Flaw]:
    for applies_to, operator in _TABLE:
        if site.kind in applies_to:
            yield from operator(site)
    yield from _element(site)
