"""The built-in agent: gathering context among 50,000 files, and prompt tokens for one task beside opencode's."""

import json
import os
import sys
from types import SimpleNamespace

from benchmarks.kit import Command
from gitflow_agent.agents.models.estimates import count_tokens
from tests.harness_programs import Harness
from tests.model_server import ModelServer, Reply, use

BUDGET = 6000
SPEC = """# Retry failed webhooks

A webhook for an invoice or a payment that fails is put on the queue again by `webhook_retry`, at most five times.
`invoice_export` and BillingReport leave out those that are still waiting. The dashboard lists them for each team.
"""
GATHER = """
import sys
from gitflow_agent.agents.builtin.context import gather
from gitflow_agent.agents.builtin.guarded_tree import GuardedTree
from gitflow_agent.git.repository import Repository
from gitflow_agent.guard.current_permit import load_permit
repository = Repository.discover()
context = gather(GuardedTree(repository, load_permit(repository.location), []), sys.argv[1], [], int(sys.argv[2]))
print(context.tokens, len(context.whole))
"""
CHECK = "python -m unittest discover -s tests"
TASK = "# Shout\n\n## Acceptance criteria\n\n1. `greet` in greet.py takes `loud`, and then greets in capitals.\n"
VERDICT = "## Acceptance criteria\n\n1. Met: `test_loud`\n\nVerdict: pass\n"
CODE = 'def greet(name):\n    return f"Hello, {name}"\n'
NEW = 'def greet(name, loud=False):\n    text = f"Hello, {name}"\n    return text.upper() if loud else text\n'
TEST = """import unittest

from greet import greet


class Test(unittest.TestCase):
    def test_loud(self):
        self.assertEqual(greet("Ada", loud=True), "HELLO, ADA")
"""


def run(bench):
    time_gathering(bench)
    ours, theirs = prompt_tokens(bench, "builtin"), prompt_tokens(bench, "opencode")
    print("\n| One task, from code to verdict | requests | prompt tokens, estimated |\n|---|--:|--:|")
    for name, sizes in (("builtin", ours), ("opencode", theirs)):
        print(f"| {name} | {len(sizes)} | {sum(sizes):,} |")
    bench.goal("prompt tokens a task, as a share of opencode's", sum(ours) / sum(theirs), at_most=0.5)


def time_gathering(bench):
    project, words = bench.project(min(bench.sizes), 50_000), [sys.executable, "-c", GATHER, SPEC, BUDGET]
    commands = {"gather": Command(words, project), "git status": Command(["git", "status"], project)}
    timings = bench.compare("50,000 files", commands, runs=min(bench.runs, 5))
    tokens, files = map(int, bench.sh(project, *words).split())
    bench.goal("context among 50,000 files, seconds", timings["gather"].ms / 1000, at_most=2)
    bench.goal(f"its tokens, with {files} whole files", tokens, at_most=BUDGET)


def prompt_tokens(bench, agent):
    """Both go through `run`, and take the same steps with one tool a request. The size of each request."""
    project, environment = new_project(bench), dict(os.environ)
    with ModelServer() as server:
        try:
            server.play((builtin_script if agent == "builtin" else opencode_script)(bench, server))
            task = bench.auto(project, "new", "Shout", "--workflow", "standard").split(":")[0]
            (project / ".automaton/tasks" / task / "SPEC.md").write_text(TASK)
            bench.auto(project, "approve", task, "--yes")
            ended = json.loads(bench.auto(project, "run", task, "--agent", agent, "--billing", "local", "--json"))
        finally:
            os.environ.clear()
            os.environ.update(environment)
    if ended["outcome"] != "complete" or "upper" not in bench.sh(project, "git", "show", f"{ended['branch']}:greet.py"):
        raise RuntimeError(f"{agent} did not do the work: {ended}")
    return [count_tokens(json.dumps([each.body.get("tools"), each.body["messages"]])) for each in server.requests]


def new_project(bench):
    project = bench.scratch("greeter")
    (project / "tests").mkdir(parents=True)
    for name, text in {"greet.py": CODE, "tests/__init__.py": "", ".gitignore": "__pycache__/\n"}.items():
        (project / name).write_text(text)
    for words in (["init", "-q"], ["add", "--all"], ["commit", "-qm", "Start"]):
        bench.sh(project, "git", *words)
    bench.auto(project, "init", "--approver-key", bench.key, "--check", CHECK, "--yes")
    return project


def verdict_file(request):
    return f".automaton/tasks/{request.text.split('# Task ')[1].split(':')[0]}/VERDICT.md"


def builtin_script(bench, server):
    os.environ.update(OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_MODEL="m")
    done = use("finish", summary="Done.")
    return [
        use("search", pattern="greet"),
        use("read", path="greet.py"),
        use("edit", path="greet.py", old=CODE, new=NEW),
        done,
        use("edit", path="tests/test_greet.py", new=TEST),
        use("run", command=CHECK),
        done,
        use("finish", summary="Done.", score=1),
        lambda request: use("edit", path=verdict_file(request), new=VERDICT),
        done,
    ]


def opencode_script(bench, server):
    folder = bench.scratch("opencode")
    folder.mkdir()
    place = SimpleNamespace(folder=folder, home=folder, setenv=lambda **values: os.environ.update(values))
    os.environ["HOME"], os.environ["GIT_CONFIG_GLOBAL"] = str(folder), f"{os.environ['HOME']}/.gitconfig"
    harness = Harness("opencode", place, server)
    return [
        use("grep", pattern="greet"),
        use("read", filePath="greet.py"),
        use("edit", filePath="greet.py", oldString=CODE, newString=NEW),
        harness.write("tests/test_greet.py", TEST),
        harness.shell(CHECK),
        Reply("Done."),
        Reply('{"score": 1}'),
        lambda request: harness.write(verdict_file(request), VERDICT),
        Reply("Done."),
    ]
