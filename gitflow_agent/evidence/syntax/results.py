"""Operators that spoil what a line works out, for lines that need have no literal and no operator."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from gitflow_agent.evidence.syntax import kinds, responses, wrong_values
from gitflow_agent.evidence.syntax.sites import CodeSite, Flaw, is_idle_call
from gitflow_agent.rules.patterns import LazyPattern

# Literals have operators of their own, and the rest are no values that could be spoiled.
_NOT_WORKED_OUT = (kinds.NUMBERS | kinds.BOOLEANS | kinds.FUNCTIONS | kinds.ASSIGNMENTS | kinds.RETURNS) | kinds.words(
    "none null nil undefined self this class new_expression regex generator_expression list_splat dictionary_splat"
    " spread_element splat_argument hash_splat_argument block_argument keyword_argument pair ellipsis yield"
    " jsx_element jsx_self_closing_element statement_block simple_symbol null_literal"
)
_PLAIN_TYPE = LazyPattern(
    r"(?i)\b(str|string|int|float|number|bool|boolean|bytes|list|dict|set|tuple|record|any)\b|\[\]"
)
_CONSTRUCTION = LazyPattern(r"(^|\.)(_?[A-Z]\w*|new|cls|super|object)$")
_WHAT = {False: "a wrong value", True: "a slightly wrong value"}


def returned(site: CodeSite) -> Iterator[Flaw]:
    values = kinds.parts(site.node)
    if site.language == "go":
        yield from _go_results(site, kinds.parts(values[0]) if values else [])
    elif values and not site.node.text().startswith("yield from"):
        for value in kinds.parts(values[0])[:1] if values[0].kind() == "argument_list" else values[:1]:
            yield from _result(site, value)


def last_value(site: CodeSite) -> Iterator[Flaw]:
    """Of a function that needs no `return`."""
    body = site.node.field("body")
    if body is None:
        return
    site = site._replace(function=site.node)
    if site.kind in ("arrow_function", "lambda") and body.kind() not in kinds.BLOCKS:
        yield from _spoiled(site, body, 0 if site.parent_kind == "variable_declarator" else 2.5)
    elif site.language in ("rust", "ruby") and site.kind != "closure_expression":
        for last in kinds.parts(body)[-1:] if body.kind() in kinds.BLOCKS else [body]:
            if not last.text().endswith(";") and last.kind() not in ("rescue", "ensure"):
                yield from _result(site, last)


def assigned(site: CodeSite) -> Iterator[Flaw]:
    node = site.node
    target = kinds.first_field(node, "left", "name", "pattern")
    value = kinds.first_field(node, "right", "value")
    if target is None or value is None:
        return
    if site.language in kinds.DYNAMIC:
        if "exports" not in target.text():
            yield from _spoiled(site, value, 2.5)
    elif any(part.kind() in kinds.NUMBERS | kinds.BOOLEANS | kinds.TEXTS for part in (value, *kinds.parts(value)[:1])):
        return
    elif site.language == "go" and site.parent_kind == "statement_list":
        name = kinds.parts(target)[0].text()
        if re.fullmatch(r"[\w.]+", name) and name not in ("_", "err") and not re.match(r"&|func|make", value.text()):
            yield Flaw(4, "value", _WHAT[False], kinds.span(node), f"{node.text()}; {wrong_values.go_variable(name)}")
    elif declared := node.field("type") or (site.parent and site.parent.node.field("type")):
        if site.kind in ("let_declaration", "variable_declarator"):
            yield from _spoiled(site, value, 2.5, declared.text())
    elif site.kind == "let_declaration" and target.kind() == "identifier":
        spoiling = wrong_values.rust_variable(target.text(), node.text().startswith("let mut "))
        yield Flaw(5, "value", _WHAT[False], kinds.span(node), f"{node.text()} {spoiling}")


def passed(site: CodeSite) -> Iterator[Flaw]:
    """The arguments of a call, and the values in a table."""
    if site.language not in kinds.DYNAMIC or site.parent_kind == "class_definition":
        return
    call = next((outer.node for outer in site.outward() if outer.kind in kinds.CALLS), None)
    name = kinds.callee(call) if call else ""
    if name in ("isinstance", "issubclass", "len", "super", "type", "getattr", "hasattr") or name.endswith("cast"):
        return
    is_result = _CONSTRUCTION.search(name) or re.search(r"(append|push|add|write|print|echo|log)$", name)
    values = kinds.parts(site.node) if site.kind in kinds.ARGUMENTS else [site.node.field("value")]
    is_sent = site.kind in kinds.ARGUMENTS and call is not None and responses.is_response(call, site.language)
    for value in values:
        if value and is_sent:
            yield from _spoiled(site, value, 0)
        elif value:
            yield from (flaw for flaw in _spoiled(site, value, 2.5 if is_result else 5) if flaw.what == _WHAT[False])


def _result(site: CodeSite, value: SgNode) -> Iterator[Flaw]:
    declared = site.function and kinds.first_field(site.function, "return_type", "returns", "type")
    if site.language in kinds.DYNAMIC:
        yield from _spoiled(site, value, 0 if not declared or _PLAIN_TYPE.search(declared.text()) else 5)
    elif declared and not re.match(r"None$|Err\(", value.text()):
        yield from _spoiled(site, value, 0, declared.text())


def _spoiled(site: CodeSite, value: SgNode, rank: float, declared: str = "") -> Iterator[Flaw]:
    if not _is_worked_out(value, site.language) or any(outer.kind in kinds.INTERPOLATIONS for outer in site.outward()):
        return
    declared = " ".join(declared.split())
    for slight in (False, True):
        if site.language in kinds.DYNAMIC:
            wrong: str | None = wrong_values.at_run_time(site.language, value.text(), slight)
        else:
            wrong = wrong_values.of_type(site.language, declared, value.text(), slight)
        if wrong:
            if site.language == "rust" and wrong.startswith("{") and site.kind == "function_item":
                wrong = f"return {wrong}"
            # An object in place of a plain value is more often than not left as it is.
            later = 3 if declared.startswith("*") else 0
            yield Flaw(rank + later + (0.5 if slight else 0), "value", _WHAT[slight], kinds.span(value), wrong)


def _is_worked_out(value: SgNode, language: str) -> bool:
    kind = value.kind()
    if kind in _NOT_WORKED_OUT or value.text() in ("self", "cls", "NotImplemented"):
        return False
    if language in kinds.DYNAMIC and re.fullmatch(r"[A-Z]([a-z]\w*)?", value.text()):
        return False  # A class.
    if responses.has_idle_result(value, language):
        return False
    if kind in kinds.TEXTS:
        return any(part.kind() in kinds.INTERPOLATIONS for part in value.named_children())
    if kind in kinds.CALLS and language in kinds.DYNAMIC:
        name = kinds.callee(value)
        is_object = _CONSTRUCTION.search(name) and name not in ("String", "Number", "Boolean", "Decimal")
        return not is_object and not is_idle_call(value) and name != "raise"
    return value.text() not in ("[]", "{}", "()")


def _go_results(site: CodeSite, values: list[SgNode]) -> Iterator[Flaw]:
    result = site.function and site.function.field("result")
    if not result or not values:
        return
    types = [result.text()]
    if result.kind() == "parameter_list":
        types = [
            declared.text()
            for each in kinds.parts(result)
            if (declared := each.field("type"))
            for _ in each.field_children("name") or [each]
        ]
    if not types:
        return
    if len(values) == len(types):
        # What comes with an error is seldom looked at.
        fails = types[-1] == "error" and re.match(r"err$|errors\.|fmt\.Errorf|Err[A-Z]", values[-1].text())
        for value, declared_type in zip(values, types, strict=True):
            if responses.is_response(value, "go"):
                continue
            if declared_type == "error" and value.text() != "nil":
                dropped = f"func(error) error {{ return nil }}({value.text()})"
                yield Flaw(3 if value.text() == "err" else 1, "branch", "an error dropped", kinds.span(value), dropped)
            elif not fails:
                yield from _spoiled(site, value, 0, declared_type)
    elif wrong := wrong_values.of_type("go", types[0], "r0", slight=False):
        parameters = ", ".join(f"r{at} {each}" for at, each in enumerate(types))
        results = ", ".join([wrong, *(f"r{at}" for at in range(1, len(types)))])
        passing = f"func({parameters}) ({', '.join(types)}) {{ return {results} }}({values[0].text()})"
        yield Flaw(0, "value", _WHAT[False], kinds.span(values[0]), passing)
