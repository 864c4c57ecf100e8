"""What in a review speaks against passing it."""

from __future__ import annotations

import re

from gitflow_agent.rules.reading.markdown import CODE_SPAN, LIST_MARKER, Heading, Line, cells, column_names

OF_THE_WHOLE = r"(?:final|overall|my|our|the|review|reviewer'?s?|referee'?s?|revised|updated)"
CONDITION = (
    r"\(?(?:(?:but |only )+(?:if|after|once|when|with)|if|once|provided|providing|unless|assuming|pending|except"
    r"|subject to|(?:as|so) long as|on (?:the )?condition|conditions?(?=:|$)|conditional|contingent)\b(?!: none)"
)
_FAILING = r"fail(?:ed|s)?|not met|unmet|not satisfied|partly met|partially met|(?:does|did) not pass|not pass(?:ed)?"
_REFUSING = (
    r"reject(?:ed)?|blocked|no[- ]go|revise|rework|(?:request(?:ing)?|needs?|requires?) (?:more )?(?:changes|work|fixes"
    r"|revision|rework)|changes (?:are )?(?:requested|required|needed)|not (?:yet )?(?:ready|approved|accepted"
    r"|acceptable|fit)|conditional(?:ly)?|do not (?:merge|land|ship)|send (?:it )?back"
)
_CONCLUSION = (
    rf"(?:{OF_THE_WHOLE} )*(?:verdict|overall|final|result|status|decision|conclusion|outcome|recommendation"
    r"|assessment|judge?ment|ruling|summary|review|bottom line)"
)
_IN_A_SENTENCE = (
    r"\b(?:(?:must|needs? to|has to|have to) be \w+ (?:first\b|before (?:it |this )?(?:can )?(?:merg|land|ship))"
    r"|(?:^|(?:i|we|it|this|change|work) )(?:cannot|can't|must not|should not|do not|don't)"
    r" (?:be )?(?:merged?|land(?:ed)?|pass(?:ed)?|approved?)"
    r"(?: this| it)?(?: yet| as is)?(?:[.,;!]|$| until)|not (?:yet )?(?:fit|ready) (?:to|for) (?:land|merg|ship)"
    r"|fails? (?:the |this |my )?review|(?:i|we) (?:must |have to |therefore )?(?:fail|reject) (?:it|this|the work)"
    r"|(?:change|work|implementation|review|submission) (?:therefore )?(?:fails|failed|is rejected)(?:[.!]|$)"
    r"|(?:criteri(?:on|a)|ac) ?\d+ (?:is |was )?(?:not met|unmet|fails|failed)"
    r"|conditional(?:ly)? pass|pass(?:es)? (?:is conditional|only (?:if|once|after) .{0,80}fixed)"
    r"|(?:verdict|overall)\b[\w ,']{0,40}\b(?:is|to|be|remains) (?:a )?fail\b|overall,? (?:it |this )?fail"
    r"|(?:this|it) (?:is a fail\b|does not pass(?:[.!]|$))|(?:criteri(?:on|a)|ac) ?\d+\W{1,4}partial\b"
    r"|first,? fix|fix [^.;]{1,60} (?:first(?:[.!]|$)|before (?:merg|land|ship)))"
)
# A test that fails without the change is evidence for it.
_EXPECTED = r"\b(?:before|old|base|baseline|without|previous(?:ly)?|earlier|expected|mutants?|reverted|on main)\b"
_SEPARATOR = r"[:|=→—–()\[\]]| -+>? |[.,;!](?: |$)"


def plain(text: str) -> str:
    """In lower case, without emphasis, ornaments and the marks that start a line. Every kind of cross becomes ❌."""
    if not text.isascii():
        text = re.sub("[❌✗✘✖⛔🚫🔴🛑👎]", " ❌ ", text.replace("：", ":").replace("’", "'"))
        text = re.sub("[^\\w\\s!-~❌→—–…⚠❓•]", "", text)
    text = re.sub(r"</?(?:b|strong|em|i|p|h\d|summary)>|[*`\"“”\\]|(?<![^\W_])_++|(?<!_)_++(?![^\W_])", "", text)
    text = " ".join(text.casefold().split())
    return re.sub(r"^(?:[#>|•+ -]|\d{1,3}[.)] |\[[ x]\])++", "", text).rstrip(" #")


def first_objection(lines: list[Line], titles: dict[int, Heading], verdicts: set[Line]) -> Line | None:
    """`verdicts` are the lines that have been read as a plain pass."""
    columns = column_names(lines)
    section = previous = ""
    for index, line in enumerate(lines):
        text = plain(line.text) if line.text else ""
        if not text:
            continue
        if index in titles:
            section = text
        if line in verdicts:
            objects = False
        elif line.is_code:
            objects = bool(re.match(rf"(?:{OF_THE_WHOLE} )*verdict\W+(?:{_FAILING}|{_REFUSING})\b", text))
        else:
            objects = (
                _concludes_against(text, previous)
                or _marks_a_failure(line, columns.get(index))
                or _is_required_change(line, text, section)
                or bool(re.search(_IN_A_SENTENCE, re.sub(r"\b(?:nothing|none)\b[^.;,]*", "", text)))
            )
        if objects:
            return line
        previous = text
    return None


def _concludes_against(text: str, previous: str) -> bool:
    """`Recommendation: request changes`, the same under a heading, or such words alone on a line."""
    # "Failed logins are counted" concludes nothing.
    failing = rf"(?!(?:failed|failure) (?!because|due|on|since)\w)(?:{_FAILING}|failure)"
    against = rf"\W*(?:❌|(?:a |an )?(?:{failing}|{_REFUSING})\b(?! ?[:=|] ?(?:\d|none)))"
    return bool(
        re.match(rf"(?:❌ )?{_CONCLUSION}(?: {_CONCLUSION})?(?: ?\([^()]*\))? ?[:=|→—–-]{against}", text)
        or (re.fullmatch(rf"{_CONCLUSION}(?: {_CONCLUSION})?:?", previous) and re.match(against, text))
        or re.fullmatch(r"(?:❌ )?(?:rejected|no[- ]go|needs work|changes requested|request changes)[.!]?", text)
    )


def _marks_a_failure(line: Line, columns: list[str] | None) -> bool:
    """A fail that stands by itself, as a value does: in a cell, after a label, as a heading, or in capitals."""
    if columns == []:
        return any(re.fullmatch(_CONCLUSION, plain(cell)) for cell in cells(line.text)[:1]) and _has_fail(line.text)
    if columns:
        row = cells(line.text)
        if re.fullmatch(r"fail(ed|s)?", plain(row[0])) and row[1:2] == ["0"]:
            return False
        return any(
            _has_fail(cell) and not re.search(_EXPECTED, plain(name))
            for cell, name in zip(row, [*columns, *[""] * len(row)], strict=False)
        )
    return _has_fail(line.text)


def _has_fail(source: str) -> bool:
    source = re.sub(r"(?i)pass(ed)? ?(/|or) ?fail(ed)?|\b0 fail(ed)?|fail(ed|s)?\W{1,6}(0|none)\b", "", source)
    source = re.sub(r"(?i)\bfails\b.{0,60}\bas (required|expected|specified|it should)", "", source)
    outside_code = re.sub(CODE_SPAN, "", source)
    text = plain(source)
    alone = re.search(rf"(?:^|{_SEPARATOR}) ?(?:{_FAILING}) ?(?:$|{_SEPARATOR}|because|since|due to)|❌", text)
    if alone and not re.search(_EXPECTED + r"[^.;:]{0,30}\W*$", text[max(alone.start() - 60, 0) : alone.start()]):
        return True
    return bool(re.search(r"\b(?:FAIL(?:ED)?|NOT MET)\b", outside_code)) and not re.search(_EXPECTED, text)


def _is_required_change(line: Line, text: str, section: str) -> bool:
    is_listed = re.fullmatch(r"(?:required changes|changes required|must fix):?", section) and re.match(
        LIST_MARKER, line.text
    )
    return bool(is_listed) and not re.match(r"\(?(?:none|no|nothing|n/a|optional|verdict)\b", text)
