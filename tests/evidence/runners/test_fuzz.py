"""Seeded. Whatever a check leaves as its report, reading it gives results, and makes no failure a pass."""

import json
import random
import re
import sys
from types import SimpleNamespace

import pytest

from gitflow_agent.evidence.names import Roster
from gitflow_agent.evidence.runners.probe import Probe, Selection
from gitflow_agent.evidence.runners.running import RUNNERS
from tests.sandbox import PROJECT

PIECES = [
    *'{}[]<>/&",:\n\\\0\x1b\ufeff\udcff',
    *("null", "true", "-1", "-2.5", "1e999", "NaN", "9" * 400, "9" * 5000, "[]", "{}", '""', '"\\ud800"', '"\\u0000"'),
    *("[" * 3000, '"../.."', '"/"', f'"{"a" * 300}"', "<![CDATA[", "<!DOCTYPE a [", "</testsuite>", "<testcase>"),
]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def of_probe(test, kind, outcome, fault=""):
    return [kind, f"a.py::{test}", "a.py", test, outcome, fault, 0.5]


def of_node(title, outcome, fault=""):
    place = {"runner": "jest", "path": "dist/a.js", "load": 1}
    return {**place, "title": title, "name": title, "outcome": outcome, "fault": fault, "seconds": 1}


RECORDS = lines(
    *(of_probe("good", "begin", "failed", "died"), ["trace", ["a.py::good"], {"b.py": [1, 2]}]),
    *(of_probe("good", "result", "passed"), of_probe("bad", "begin", "failed", "died"), ["withdraw", "a.py"]),
    of_probe("bad", "result", "failed", "assertion"),
)
JUNIT = """<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite name="a.B" file="a.java">
<testcase classname="a.B" name="good()" time="1.5"/>
<testcase name="bad" time="2"><system-out>text</system-out><failure type="a.OddException"/></testcase>
</testsuite></testsuites>"""
REPORTS = {
    "pytest": ("scratch/python/pytest/1.jsonl", RECORDS),
    "go": ("scratch/go/1.jsonl", RECORDS),
    "jest": (
        "scratch/javascript/results/1",
        lines(
            *({"runner": "jest"}, of_node("good", "skipped"), of_node("good", "passed")),
            *(of_node("bad", "failed", "exit"), of_node("bad", "failed", "assertion")),
        ),
    ),
    "cargo": (
        "scratch/cargo/results",
        lines(
            *({}, {"crate": "lib.rs", "sources": ["lib.rs"]}, {"id": "lib.rs::a::good", "outcome": "passed"}),
            {"id": "lib.rs::a::bad", "outcome": "failed", "unbuilt": False, "panic": ["lib.rs", 1, 2, "no"]},
            {"id": "lib.rs - bad #2", "outcome": "failed", "panic": ["lib.rs", 1, 2, "no"]},
        ),
    ),
    "junit": ("root/report.xml", JUNIT),
}


def damage(chance, text):
    tokens = re.findall(r'"[^"\n]*"|[\w.]+|.', text, re.DOTALL)
    for _ in range(chance.randint(1, 3)):
        position = chance.randrange(len(tokens))
        tokens[position : position + chance.randint(0, 1)] = [chance.choice(chance.choice([PIECES, tokens]))]
    return "".join(tokens).encode(errors="surrogateescape")


@pytest.fixture(params=REPORTS)
def reader(request, tmp_path):
    place, sample = REPORTS[request.param]
    (runner,) = [each for each in RUNNERS if request.param == each.NAME]
    for folder in (tmp_path / "root", tmp_path / "scratch", (tmp_path / place).parent):
        folder.mkdir(parents=True, exist_ok=True)
    (tmp_path / "root/lib.rs").write_text("#[test]\nfn bad() {}\n")

    def read(content):
        (tmp_path / place).write_bytes(content)
        probe = Probe(tmp_path / "root", tmp_path / "scratch", Selection(), ["*.xml"], "")
        report = runner.read(probe)
        return report.cases if report else []

    return SimpleNamespace(read=read, sample=sample, name=request.param)


def test_any_bytes_give_results_that_the_rest_can_use(reader, long):
    chance, sizes = random.Random(reader.name), set()
    for turn in range(20_000 if long else 200):
        cases = reader.read(damage(chance, reader.sample) if turn % 20 else chance.randbytes(200))
        # Limits of time are worked out from these.
        assert all(0 <= case.seconds < 1e9 for case in cases)
        assert len({case.id for case in cases}) == len(cases)
        Roster(cases).covered_by("good")
        sizes.add(len(cases))
    assert {0, 1, 2} <= sizes


def test_a_failing_test_does_not_pass_in_a_report_that_is_cut_short(reader):
    whole = reader.sample.encode()
    assert {case.outcome for case in reader.read(whole)} == {"passed", "failed"}
    for end in range(len(whole)):
        assert all("good" in case.id for case in reader.read(whole[:end]) if case.outcome == "passed")


GO_EVENTS = lines(
    *({"Action": "run", "Package": "a", "Test": "TestBad"}, {"Action": "output", "Package": "a", "Output": "panic: "}),
    *({"Action": "fail", "Package": "a", "Test": "TestBad", "Elapsed": 0.5}, {"Action": "fail", "Package": "a"}),
)
CARGO_OUTPUT = "failed a::bad\n---- a::bad stdout ----\nthread 'a::bad' panicked at lib.rs : 1 : 2 :\nno\n"
HEARING = {
    "go": """
import arguments, events, packages, records
request = records.Request(".")
package = packages.Package(request, ["a", "", "", ""])
written = records.Records(".")
for sample in samples:
    listener = events.Listener(written, request, {"a": package}, arguments.Arguments([]))
    for line in sample.encode("latin-1").splitlines(keepends=True):
        listener.hear(line)
    listener.print_unfinished()
""",
    "cargo": """
import harness
for sample in samples:
    results = harness.Results(["a::bad"])
    results.on_log(sample)
    results.on_output(sample.replace(" :", ":").replace(": ", ":"))
    results.record("a::bad", ".", id="a::bad")
""",
}


@pytest.mark.parametrize(("runner", "sample"), [("go", GO_EVENTS), ("cargo", CARGO_OUTPUT)], ids=["go", "cargo"])
def test_a_probe_bears_whatever_its_runner_prints(sandbox, long, runner, sample):
    repo, chance = sandbox.repo(), random.Random(runner)
    probes = PROJECT / "templates/probes"
    sources = [probes / "python/automaton_probe/records.py", *(probes / runner).glob("*.py")]
    repo.write({source.name: source.read_bytes() for source in sources})
    repo.write({"request.json": json.dumps({"root": "/", "only": None, "listing": False, "tracing": False})})
    samples = [damage(chance, sample).decode("latin-1") for _ in range(20_000 if long else 1000)]
    script = "import json, sys\nsamples = json.load(sys.stdin)\n" + HEARING[runner]
    repo.run(sys.executable, "-c", script, input=json.dumps(samples))
    assert any('"failed"' in path.read_text() for path in (*repo.path.glob("*.jsonl"), *repo.path.glob("results")))
