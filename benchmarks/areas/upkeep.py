"""What is typed less often: setting up, claims, the policy, standing loops, and the server's hook."""

import itertools
import json

from benchmarks.kit import Command
from gitflow_agent.ledger.keys import create_key

SOURCE = "git+https://example.com/automaton@" + "0" * 40


def run(bench):
    for tasks, files in ((min(bench.sizes), 20), (max(bench.sizes), 50_000)):
        size = f"{tasks:,} tasks, {files:,} files"
        runs = min(bench.runs, 5)
        bench.compare(f"Setting up, {size}", setting_up(bench, bench.project(tasks, files)), runs)
        bench.compare(f"A first ledger, {files:,} files", first_ledger(bench, files), runs)
        project, remote = bench.checked_project(tasks, files), bench.scratch("remote")
        bench.sh(bench.folder, "git", "clone", "-q", "--bare", project, remote)
        bench.sh(project, "git", "remote", "add", "origin", remote)
        bench.auto(project, "sync")
        bench.compare(f"With a remote, {size}", sharing(bench, project), runs)
        bench.compare(f"A standing loop, {size}", standing_loop(bench, project), runs)
        bench.compare(f"The server's hook, {size}", at_the_server(bench, project, remote), runs)
        # The made-up landings of these ledgers are findings.
        slow = {"audit": ours(project, "audit", code=1), "attest": ours(project, "attest", "main~1..main")}
        bench.compare(f"The whole history, {size}", slow, runs=1, warm_up=False)


def ours(project, *words, **options):
    return Command(["git-automaton", *words], project, **options)


def setting_up(bench, project):
    return {
        "connect claude": ours(project, "connect", "claude"),
        "connect github": ours(project, "connect", "github", "--source", SOURCE),
        "uninstall": ours(project, "uninstall"),
        "init, to repair": ours(project, "init"),
        "-h": ours(project, "-h"),
    }


def first_ledger(bench, files):
    project = bench.project(min(bench.sizes), files)

    def purge():
        bench.auto(project, "uninstall", "--purge", "--yes")

    return {"init": ours(project, "init", "--approver-key", bench.key, "--yes", before=purge)}


def sharing(bench, project):
    task = bench.auto(project, "new", "Claimed").split(":")[0]
    policy, key = bench.scratch("policy"), bench.scratch("key")
    create_key(key, None)
    numbers = itertools.count()

    def edit_policy():
        text = bench.auto(project, "policy", "show")
        policy.write_text(f"{text}\n# {next(numbers)}\n")

    return {
        "claim": ours(project, "claim", task),
        "release": ours(project, "release", task),
        "next --claim": ours(project, "next", "--claim"),
        "policy set": ours(project, "policy", "set", policy, "--yes", before=edit_policy),
        "trust add": ours(project, "trust", "add", "Bob", f"{key}.pub", "--yes"),
        "trust remove": ours(project, "trust", "remove", "Bob", "--yes"),
        "brief": ours(project, "brief", task),
        "summary": ours(project, "summary"),
        "watch, with nothing running": ours(project, "watch"),
    }


def standing_loop(bench, project):
    names = (f"night-{number}" for number in itertools.count())
    options = ["--template", "backlog", "--agent-command", "true"]
    bench.auto(project, "loop", "create", "night", *options)
    return {
        "loop create": Command([], project, before=lambda: ["git-automaton", "loop", "create", next(names), *options]),
        "loop list": ours(project, "loop", "list"),
        **{f"loop {verb}": ours(project, "loop", verb, "night") for verb in ("show", "pause", "resume")},
    }


def at_the_server(bench, project, remote):
    """The client's own hook is skipped, so that only the server's is timed."""
    root = json.loads(bench.auto(project, "init", "--json"))["root"]
    bench.auto(remote, "server", "install", "--root", root)
    numbers = itertools.count()

    def sign_a_commit():
        (project / "signed.txt").write_text(f"{next(numbers)}\n")
        bench.sh(project, "git", "add", "signed.txt")
        bench.auto(project, "approve", "--staged", "--yes")
        bench.sh(project, "git", "commit", "-qm", "Signed")

    def make_a_task():
        bench.auto(project, "new", f"Unpublished {next(numbers)}")

    push = ["git", "push", "-q", "--no-verify", "origin"]
    return {
        "a push to the trunk": Command([*push, "main"], project, before=sign_a_commit),
        "a push to another branch": Command([], project, before=lambda: [*push, f"main:b-{next(numbers)}"]),
        "a push of the ledger": Command([*push, "refs/automaton/ledger"], project, before=make_a_task),
    }
