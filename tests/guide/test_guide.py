"""Types every command of the guide's `console` blocks, in order, and holds the answers against what the guide shows."""

import re
from typing import NamedTuple

from tests.guide.shop import Shop, agents_variables
from tests.sandbox import PROJECT, program
from tests.terminal import converse

GUIDE = PROJECT / "docs/guide.md"
LEFT_OUT = "…"
PASSPHRASE = "open sesame"
ASKS_FOR_PASSPHRASE = ("Passphrase for", "New passphrase", "Repeat for confirmation")
DIFFERS_EACH_TIME = (
    r"\b[0-9a-f]{6,}\b",
    r"\d{4}-\d\d-\d\d( \d\d:\d\d)?|\d\d:\d\d:\d\d",
    r"([A-Z2-7]{4}-){7}[A-Z2-7]{4}",
    r"(AAAA|SHA256:)[\w+/]+",
    # A busy machine has time for fewer mutants.
    r"(?<=into the new code: )\d+|(?<=tests notice )\d+|\d+ of \d+(?= (planted )?faults)|(?<=any of )\d+(?= faults)",
)


class Typed(NamedTuple):
    who: str
    command: str
    shown: list[str]


def steps():
    """Each is a command, or the name of what happens offstage."""
    for offstage, block in re.findall(r"(?ms)^<!-- offstage: (\w+) -->$|^```console\n(.*?)^```$", GUIDE.read_text()):
        if offstage:
            yield offstage
        for who, command, shown in re.findall(r"(?ms)^(\w*)\$ ([^\n]*)\n(.*?)(?=^\w*\$ |\Z)", block):
            yield Typed(who, command, shown.splitlines())


def answers_in(shown):
    for line in shown:
        if line.startswith(ASKS_FOR_PASSPHRASE):
            yield line[:14], PASSPHRASE
        elif asked := re.fullmatch(r"(.*\[[yYmnN/]+\]: )(\w)", line):
            yield asked.groups()


def type_it(shop, typed):
    """Returns the exit code, and all that was printed."""
    place, variables = {
        "": (shop.repo, {}),
        "agent": (shop.repo, agents_variables("author")),
        "bob": (shop.bobs_clone, {"HOME": str(shop.bobs_home)}),
        "server": (shop.server, {}),
    }[typed.who]
    variables |= {"ROOT": shop.repo.git("config", "automaton.root", code=None), "LINES": "60"}
    if answers := list(answers_in(typed.shown)):
        return 0, converse(place, ["sh", "-c", typed.command], *answers, env=variables)
    done = place.run("sh", "-c", f"exec 2>&1; {typed.command}", env=variables, code=None)
    return done.returncode, done.stdout


def as_in_the_guide(shop, printed):
    homes = {shop.sandbox.home: "/home/ada", shop.bobs_home: "/home/bob", shop.sandbox.folder: "/srv"}
    for real, shown in homes.items():
        printed = printed.replace(str(real), shown)
    return [line.rstrip() for line in printed.splitlines()]


def steady(line):
    return re.sub("|".join(DIFFERS_EACH_TIME), "#", line)


def fits(shown, printed):
    pattern = "".join(r"(?:.*\n)*" if line == LEFT_OUT else re.escape(steady(line)) + r"\n" for line in shown)
    return re.fullmatch(pattern, "".join(f"{steady(line)}\n" for line in printed)) is not None


def test_the_guide_shows_what_its_commands_print(sandbox):
    program("bwrap")
    sandbox.replayer.enabled = False
    shop = Shop(sandbox)
    outdated = []
    for step in steps():
        if isinstance(step, str):
            getattr(shop, step)()
            continue
        code, text = type_it(shop, step)
        printed = as_in_the_guide(shop, text)
        is_refusal = any("error:" in line for line in step.shown)
        if not fits(step.shown, printed) or (code in (0, 3)) == is_refusal:
            outdated += [f"{step.who}$ {step.command}  (exit code {code})", *printed, ""]
    assert not outdated, "\n".join(["The guide shows something else for:", *outdated])


def test_an_answer_that_differs_is_noticed():
    printed = ["add-tax-1a2b3c: spec", "next: run `git automaton advance`"]
    assert fits(["add-tax-ffffff: spec", LEFT_OUT], printed)
    assert not fits(["add-tax-ffffff: implement", LEFT_OUT], printed)
    assert not fits(["add-tax-ffffff: spec"], printed)
