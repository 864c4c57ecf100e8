"""The trunk gate and `sync` on a file that many earlier tasks touched, and many approvals that never landed."""

import random
import shutil

from benchmarks import ledgers
from benchmarks.kit import Command
from gitflow_agent.changes.measure import change_between, clues_to
from gitflow_agent.git.repository import Repository
from gitflow_agent.git.trees import FILE, TreeEditor
from gitflow_agent.ledger.commits import build_commit
from gitflow_agent.ledger.draft import Draft
from gitflow_agent.ledger.keys import load_signer
from gitflow_agent.ledger.pins import pin
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.ledger.view import task_folder
from gitflow_agent.rules.phase_rules import approval_subject
from gitflow_agent.rules.state import change_key

EARLIER, COMMITS = 1000, 100
HISTORIES = {
    "none": (0, "CHANGES"),
    f"{EARLIER:,} on another file": (EARLIER, "NEWS"),
    f"{EARLIER:,} on this file": (EARLIER, "CHANGES"),
}


def run(bench):
    projects = {label: project(bench, *history) for label, history in HISTORIES.items()}
    interfaces = {
        "review RANGE": lambda folder: Command(["git-automaton", "review", "main..HEAD"], folder),
        "git push, refused": lambda folder: Command(["git", "push", "-q", "origin", "HEAD:main"], folder, code=1),
        "sync, after the trunk has moved": lambda folder: Command(
            ["git-automaton", "sync"], folder, before=lambda: move_trunk(bench, folder)
        ),
        "verify RANGE --in-progress": lambda folder: Command(
            ["git-automaton", "verify", "main..HEAD", "--in-progress"], folder
        ),
    }
    for name, command in interfaces.items():
        title = f"{name}, {COMMITS} commits; landed tasks and as many unlanded approvals"
        none, elsewhere, here = list(
            bench.compare(title, {label: command(folder) for label, folder in projects.items()}, runs=5).values()
        )[1:]
        # `verify` replays the whole ledger first, so only a ledger of the same size shows the gate's own part.
        least = elsewhere if name.startswith("verify") else none
        bench.goal(f"{name}, × with no earlier task on the file", here.ms / least.ms, at_most=2)


def project(bench, earlier, path):
    """On the branch of a task in `implement`, whose commits each add a line to CHANGES."""
    source = bench.cached(f"gate-{earlier}-{path}", lambda folder: build(folder, earlier, path, bench.key))
    folder, remote = shutil.copytree(source, bench.scratch("project"), symlinks=True), bench.scratch("remote")
    bench.sh(folder, "git", "reset", "-q", "--hard")
    bench.sh(bench.folder, "git", "clone", "-q", "--bare", folder, remote)
    bench.sh(folder, "git", "remote", "add", "origin", remote)
    bench.auto(folder, "init")
    bench.auto(folder, "sync")
    bench.implementing(folder)
    for number in range(COMMITS):
        changes = folder / "CHANGES"
        changes.write_text(f"- Timed entry {number}.\n{changes.read_text()}")
        bench.sh(folder, "git", "commit", "-qam", f"Entry {number}")
    return folder


def move_trunk(bench, folder):
    """By one more of the branch's commits, as if the host had merged it."""
    following = bench.sh(folder, "git", "rev-list", "--reverse", "HEAD", "--not", "--remotes", "main").split()[0]
    bench.sh(folder, "git", "push", "-q", "--no-verify", "origin", f"{following}:refs/heads/main")


def build(folder, earlier, path, key):
    ledgers.build_project(folder, 0, key)
    repository, approver, chance = Repository.discover(folder), load_signer(key, None), random.Random(earlier)
    ledger, objects = Ledger.open(repository), repository.objects
    # The file is as long in every history.
    texts = dict.fromkeys(("CHANGES", "NEWS"), b"")
    texts["CHANGES"] = b"" if earlier and path == "CHANGES" else ledgers.document(chance, "Changes", EARLIER)

    def commit_with(parent, name, text):
        editor = TreeEditor(objects, repository.tree(parent))
        editor.put(name, (FILE, bytes.fromhex(objects.add("blob", text))))
        tree = editor.write(objects.add)
        commit = objects.add("commit", build_commit(tree, [parent], "Ada", 1_700_000_000, b"Add an entry\n", None))
        change = change_between(repository, parent, tree)
        pin(repository, change_key(change), change)
        return commit, {"change": change, "clues": clues_to(repository, change, commit)}

    head, _ = commit_with(repository.commit("HEAD"), "CHANGES", texts["CHANGES"] + b"The start.\n")
    for number in range(earlier):
        _, abandoned = commit_with(head, path, f"- {ledgers.sentence(chance, 10)}.\n".encode() + texts[path])
        ledger.append("approve-change", {"title": "Never landed", **abandoned}, approver)
        texts[path] = f"- {ledgers.sentence(chance, 10)}.\n".encode() + texts[path]
        head, work = commit_with(head, path, texts[path])
        for draft in life_of_task(ledger, approver, f"entry-{number:06x}", work, head):
            ledger.append_all([draft])
    repository.move_ref("refs/heads/main", head)
    ledgers.git(folder, "gc", "-q")


def life_of_task(ledger, approver, task, work, landing):
    yield Draft("create", {"task": task, "title": "Add an entry", "workflow": "standard"})

    def at_step(**fields):
        return {"task": task, "step": ledger.state.task(task).step, **fields}

    yield Draft("submit", at_step(), None, (f"{task_folder(task)}/SPEC.md", b"Add an entry.\n"))
    yield Draft("approve", approval_subject(ledger.state, ledger.state.task(task)), approver)
    yield Draft("advance", at_step(**work))
    yield Draft("advance", at_step(**work), None, (f"{task_folder(task)}/VERDICT.md", b"Verdict: pass\n"))
    yield Draft("land", at_step(commit=landing))
