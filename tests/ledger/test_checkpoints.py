"""Starting from a checkpoint on a runner that knows only the root."""

import json

import pytest

from gitflow_agent.git.object_format import format_of
from gitflow_agent.git.repository import Repository
from gitflow_agent.install import basics
from gitflow_agent.install.team_ledger import open_on_runner
from gitflow_agent.ledger import checkpoints
from gitflow_agent.ledger.anchors import check_anchors
from gitflow_agent.ledger.checkpoints import STATE_REFS, sign_checkpoint, sign_if_due
from gitflow_agent.ledger.commits import build_commit
from gitflow_agent.ledger.index import RULES_VERSION
from gitflow_agent.ledger.log import void_events
from gitflow_agent.ledger.saved_state import save_state
from gitflow_agent.ledger.signers import seed_signer
from gitflow_agent.ledger.sync import Sync
from gitflow_agent.ledger.verify import verify_ledger
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.events import format_message
from gitflow_agent.rules.targets import BEGINNINGS
from tests.ledger.forging import LEDGER, forge, garbage, store

WITNESS, OTHER_WITNESS, BOB, EVE = (seed_signer(bytes([number]) * 32) for number in range(4))
GHOST = "task/ghost-000000"


class Team:
    """Ada is an admin, Bob an approver, and Eve an admin who is about to be removed."""

    def __init__(self, sandbox, repo, remote):
        self.sandbox = sandbox
        self.repo = repo
        self.remote = remote
        self.ada = sandbox.signer("ada")
        self.root = repo.ledger().root
        self.said = []
        self.runners = 0
        remote.git("config", "uploadpack.allowFilter", "true")
        witnesses = f'witnesses = ["{WITNESS.key}", "{OTHER_WITNESS.key}"]'
        people = f'[people.Bob]\nkeys = ["{BOB.key}"]\n[people.Eve]\nrole = "admin"\nkeys = ["{EVE.key}"]\n'
        self.edit_policy(lambda text: text.replace("witnesses = []", witnesses) + people)
        self.create("first")

    def edit_policy(self, edit):
        ledger = self.repo.ledger()
        text = edit(ledger.repository.objects.content(ledger.state.record("policy")["blob"]).decode())
        return ledger.append(
            "policy", {"previous": ledger.state.policy_event}, self.ada, ("policy.toml", text.encode())
        )

    def remove(self, signer):
        return self.edit_policy(lambda text: text.replace(signer.key, seed_signer(b"x" * 32).key))

    def create(self, name, ledger=None):
        fields = {"task": f"{name}-123456", "title": name, "workflow": "standard"}
        return (ledger or self.repo.ledger()).append("create", fields)

    def false_state(self, **replaced):
        """The true one, and a task that nobody made."""
        state = json.loads(save_state(self.repo.ledger().index))
        records = dict(state["records"]) | replaced
        records[GHOST] = records["task/first-123456"].replace("first-123456", "ghost-000000")
        return state | {"records": list(records.items())}

    def vouch(self, signer, state=None, published=None, root=None, **fields):
        """`published` is what the state's ref holds in its place. Empty, there is no such ref."""
        text = state if isinstance(state, str) else json.dumps(state or self.false_state())
        blob = format_of(self.repo.tip()).id_of("blob", text.encode())
        if published != "":
            content = self.repo.git("hash-object", "-w", "--stdin", input=published or text)
            tree = self.repo.git("mktree", input=f"100644 blob {content}\tstate.json\n")
            self.repo.git("update-ref", STATE_REFS + blob, self.repo.git("commit-tree", "-m", "State", tree))
        return forge(self.repo, "checkpoint", {"state": blob, "rules": RULES_VERSION, **fields}, signer, root)

    def push(self):
        self.repo.git("push", "-q", "--no-verify", "origin", f"+{LEDGER}:{LEDGER}", f"+{STATE_REFS}*:{STATE_REFS}*")

    def clone(self):
        self.runners += 1
        return self.sandbox.clone(self.remote, f"runner-{self.runners}", "--no-local", join=False)

    def runner(self, clone=None):
        return open_on_runner(Repository.discover((clone or self.clone()).path), self.root, say=self.said.append)

    def verified(self):
        return verify_ledger(Repository.discover(self.repo.path), self.root)

    def rewrap(self, event):
        """Another commit with the same signed payload."""
        data = self.repo.ledger().repository.objects.content(event)
        return store(self.repo, data.replace(b"SIGNATURE-----\n ", b"SIGNATURE-----\n \n ", 1), "refs/copy")

    def merge(self, first, second):
        message = format_message("merge", self.root, {})
        return store(
            self.repo, build_commit(self.repo.head(f"{first}^{{tree}}"), [first, second], "x", 0, message, BOB)
        )


@pytest.fixture
def team(sandbox, repo, remote):
    return Team(sandbox, repo, remote)


def after_removal(signer):
    def lie(team):
        before = team.repo.ledger().index.load("policy")
        team.remove(signer)
        team.vouch(signer, team.false_state(policy=before))

    return lie


def with_its_own_policy(team):
    policy = json.loads(team.repo.ledger().index.load("policy"))
    policy["values"]["free"] = ["*"]
    team.vouch(WITNESS, team.false_state(policy=json.dumps(policy)))


def with_a_later_start(team):
    team.vouch(WITNESS, team.false_state(ledger=json.dumps({"root": team.root, "since": "1" * 40, "restored": None})))


def on_a_side(team):
    fork = team.repo.tip()
    side = team.vouch(WITNESS)
    team.repo.git("update-ref", LEDGER, fork)
    team.merge(team.create("second"), side)


def for_another_place(team):
    state = team.false_state()
    team.create("second")
    team.vouch(WITNESS, state)


def calling_its_removal_a_repeat(team):
    fork = team.repo.tip()
    removal = team.remove(OTHER_WITNESS)
    digest = json.loads(save_state(team.repo.ledger().index))["digests"][-1]
    team.repo.git("update-ref", LEDGER, fork)
    state = team.false_state()
    state["digests"][-1] = digest
    team.merge(team.vouch(WITNESS, state), removal)


def behind_a_disguised_removal(team):
    """Git's own search of messages stops at a NUL."""
    ledger = team.repo.ledger()
    before = ledger.index.load("policy")
    fork = ledger.tip
    removal = team.remove(EVE)
    message = b"\0" + ledger.repository.objects.content(removal).partition(b"\n\n")[2]
    store(team.repo, build_commit(team.repo.head(f"{removal}^{{tree}}"), [fork], "Eve", 0, message, EVE))
    team.vouch(EVE, team.false_state(policy=before))


def unlisted_later(team, signer, **fields):
    team.vouch(signer, **fields)
    team.remove(WITNESS)


LIES = {
    "by a worker": (lambda team: team.vouch(team.repo.ledger().worker), None),
    "by an approver": (lambda team: team.vouch(BOB), None),
    "unsigned": (lambda team: team.vouch(None), None),
    "for another ledger": (lambda team: team.vouch(WITNESS, root="1" * 40), None),
    "by a witness that leaves out its removal": (after_removal(WITNESS), None),
    "by an admin who leaves out her removal": (after_removal(EVE), None),
    "behind a disguised removal": (behind_a_disguised_removal, None),
    "by a witness that is removed later": (lambda team: unlisted_later(team, WITNESS), "no longer lists"),
    "built on one of a removed witness": (
        lambda team: unlisted_later(team, OTHER_WITNESS, vouchers=[WITNESS.key]),
        "no longer lists",
    ),
    "with its own policy": (with_its_own_policy, "another policy"),
    "with a later start of the audit": (with_a_later_start, "another policy"),
    "with its own beginning of a branch": (
        lambda team: team.vouch(WITNESS, team.false_state(**{BEGINNINGS: json.dumps({"main": "1" * 40})})),
        "another policy",
    ),
    "calling a later policy a repeat": (calling_its_removal_a_repeat, "hides a later change"),
    "on the side of a merge": (on_a_side, "side of a merge"),
    "for another place": (for_another_place, "cannot be read"),
    "with altered state": (lambda team: team.vouch(WITNESS, "{}", json.dumps(team.false_state())), "not the one"),
    "with missing state": (lambda team: (team.vouch(BOB, "{}"), team.vouch(WITNESS, published="")), "lacks its state"),
    "with unreadable state": (lambda team: team.vouch(WITNESS, '{"records": [["task/x", "[]"]]}'), "cannot be read"),
    "of other rules": (lambda team: team.vouch(WITNESS, rules="1 0.0.1"), "another version"),
}


@pytest.mark.parametrize("name", LIES)
def test_a_lying_checkpoint_does_not_count(team, name):
    lie, reason = LIES[name]
    lie(team)
    team.push()
    runner = team.runner()
    assert not runner.index.get("began_at")
    assert runner.index.load(GHOST) is None
    assert save_state(runner.index) == save_state(team.repo.ledger().index)
    assert [reason in notice for notice in team.said] == ([True] if reason else [])
    assert not (runner.repository.common_dir / "shallow").exists()


def test_a_listed_witness_is_believed_until_verify_has_caught_it_and_it_is_removed(team):
    event = team.vouch(WITNESS)
    team.push()
    clone = team.clone()
    assert team.runner(clone).index.load(GHOST)
    assert team.repo.json("verify", code=1)["lying_checkpoints"] == [{"id": event, "in_force": True}]
    team.remove(WITNESS)
    team.push()
    assert f"{event[:12]} vouches for a false state: its key has been removed" in team.repo.auto("verify").stdout
    assert team.runner(clone).index.load(GHOST) is None


def test_an_audit_does_not_believe_a_checkpoint(team):
    team.vouch(WITNESS)
    team.create("later")
    team.push()
    clone = team.clone()
    assert team.runner(clone).index.load(GHOST)
    assert clone.json("audit") == [] and clone.ledger().index.load(GHOST) is None


def test_a_runner_writes_true_views_keeps_repeats_void_and_signs_true_checkpoints(team, monkeypatch):
    repo = team.repo
    for number in range(8):
        team.create(f"old-{number}")
    early = team.create("cancelled")
    repo.ledger().append("cancel", {"task": "cancelled-123456", "reason": "no"})
    garbage(repo)
    first = sign_checkpoint(repo.ledger(), team.ada)
    lying_view = forge(repo, "comment", {"task": "first-123456", "text": "Hm"}, BOB, tree=repo.head("HEAD^{tree}"))
    repeat = team.rewrap(early)
    lying_merge = team.merge(lying_view, repeat)
    team.push()
    runner = team.runner()
    assert runner.index.get("began_at") == first
    assert runner.repository.objects.find(repo.head(f"{early}~4^{{tree}}")) is None
    assert (void_events(runner)[-1].id, void_events(runner)[-1].void) == (repeat, "it repeats an earlier signed event")
    assert sign_if_due(runner, WITNESS) is None

    team.create("theirs")
    Sync(repo.ledger(), "origin").run()
    team.create("ours", runner)
    monkeypatch.setattr(checkpoints, "DUE_AFTER", 3)
    with pytest.raises(Refusal, match="only an admin or a witness"):
        sign_if_due(runner, BOB)
    second = sign_if_due(runner, WITNESS)
    assert sign_if_due(runner, WITNESS) is None
    Sync(repo.ledger(), "origin").run()
    verified = team.verified()
    assert verified.lying_checkpoints == []
    assert verified.lying_views == [lying_view, lying_merge]
    assert len(team.remote.git("for-each-ref", STATE_REFS).splitlines()) == 1
    later = team.runner()
    assert later.index.get("began_at") == second
    assert checkpoints.vouchers(later) == sorted([team.ada.key, WITNESS.key])
    assert save_state(later.index) == save_state(verified.ledger.index)


def test_one_that_loses_a_race_is_no_lie_and_leaves_no_state_behind(team, monkeypatch):
    team.push()
    runner = team.runner()
    monkeypatch.setattr(checkpoints, "DUE_AFTER", 1)

    def slowly(payload):
        team.create("theirs")
        team.push()
        return WITNESS.sign(payload)

    assert sign_if_due(runner, WITNESS._replace(sign=slowly)) is None
    assert team.remote.git("for-each-ref", STATE_REFS) == ""
    Sync(team.repo.ledger(), "origin").run()
    assert team.verified().lying_checkpoints == []


def test_a_trailer_from_before_the_checkpoint_still_shows_a_rewind(team):
    fork = team.repo.tip()
    side = team.create("side")
    team.repo.git("update-ref", LEDGER, fork)
    team.merge(team.create("line"), side)
    team.push()
    sign_checkpoint(team.repo.ledger(), WITNESS)
    clone = team.clone()
    runner = team.runner(clone)
    clone.commit({"a": ""}, f"A\n\nAutomaton-Ledger: {team.root[:12]}..{fork}")
    assert f"the trailer of {clone.head()[:12]}" in check_anchors(runner, [clone.head()])
    clone.commit({"b": ""}, f"B\n\nAutomaton-Ledger: {team.root[:12]}..{side}")
    with pytest.raises(Refusal, match="rewound"):
        check_anchors(runner, [clone.head()])


@pytest.mark.parametrize("layout", [(), ("--on-branch",)])
def test_a_job_needs_no_join_and_a_person_who_joins_takes_nobodys_word(sandbox, repo, remote, layout):
    remote.git("config", "uploadpack.allowFilter", "true")
    task = repo.completed({"src/hello.py": "hello\n"})
    # Its first verdict is then in no view that the job fetches.
    repo.auto("reopen", task, "--to", "implement")
    repo.finish({"src/hello.py": "hello again\n"})
    for text in "abc":
        repo.auto("comment", task, text)
    repo.git("push", "-q", "origin", "HEAD:refs/heads/pull")
    assert "signed the checkpoint" in repo.auto("sync", "--checkpoint", *layout).stderr
    job = sandbox.clone(remote, "job", "--no-local", join=False)
    assert job.refused("verify", "--from-checkpoint", code=2)["hint"] == "add `--root ID`"
    assert job.refused("verify", "--from-checkpoint", "--root", "1" * 40)["error"] == "wrong_root"
    options = ("main..origin/pull", "--root", repo.ledger().root, "--from-checkpoint")
    assert (
        job.auto("review", *options).stdout.partition("State commits")[0]
        == repo.auto("review", "main..HEAD").stdout.partition("State commits")[0]
    )
    job.git("remote", "set-url", "origin", sandbox.folder / "gone")
    assert job.refused("verify", *options)["error"] == "unreachable"
    report = job.json("verify", *options, "--no-fetch")
    assert report["from_checkpoint"] == repo.tip()
    assert report["explained"] == repo.json("verify", "main..HEAD")["explained"]
    assert not (job.path / ".git/hooks/pre-push").exists()
    job.git("remote", "set-url", "origin", remote)
    job.auto("join", "--yes")
    assert not job.ledger().index.get("began_at")
    assert job.json("verify")["from_checkpoint"] is None
    job.git("fsck")


def test_doctor_says_when_a_checkpoint_would_pay(sandbox, repo, remote, monkeypatch):
    monkeypatch.setattr(basics, "WORTH_A_SIGNATURE", 1)
    assert "sync --checkpoint" in str(basics.examine(repo.ledger()))
    sign_checkpoint(repo.ledger(), sandbox.signer("ada"))
    assert "sync --checkpoint" not in str(basics.examine(repo.ledger()))


def test_a_void_event_that_names_a_file_does_not_stop_a_runner(team):
    path = "tasks/4/5/6/first-123456/task.toml"
    forge(team.repo, "policy", {"file": path, "blob": team.repo.head(f"{LEDGER}:{path}")}, BOB)
    event = sign_checkpoint(team.repo.ledger(), WITNESS)
    assert team.runner().index.get("began_at") == event
