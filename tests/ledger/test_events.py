import base64
import hashlib
import random
import tomllib

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger import reading
from gitflow_agent.ledger.commits import build_commit, read_commit, read_event
from gitflow_agent.ledger.signatures import check_signature, key_text, make_signature
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.ssh_strings import pack_strings
from gitflow_agent.ledger.verify import verify_ledger
from gitflow_agent.ledger.view import task_folder
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.events import format_message, parse_message
from gitflow_agent.rules.phase_rules import approval_subject
from tests.ledger.forging import LEDGER, dump, forge, garbage, store
from tests.sandbox import SPEC, program


def stock_git_accepts(repo, commits):
    program("ssh-keygen")
    signers = repo.sandbox.folder / "signers"
    signers.write_text(repo.auto("trust", "export").stdout)
    repo.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", *commits)


def last(repo):
    return repo.json("log", "--all")[-1]


@pytest.fixture
def waiting(repo):
    task = repo.json("new", "Add greeting", "--start")
    repo.write({task["artifact"]: SPEC})
    repo.auto("advance", code=3)
    ledger = repo.ledger()
    return approval_subject(ledger.state, ledger.state.task(task["id"]))


@pytest.mark.parametrize("kind", [["ed25519"], ["rsa"], ["ecdsa", "-b", "256"], ["ecdsa", "-b", "521"]])
def test_stock_git_verifies_every_event(sandbox, kind):
    repo, key = sandbox.repo(), sandbox.folder / "own"
    repo.run(program("ssh-keygen"), "-q", "-N", "", "-f", key, "-t", *kind)
    repo.auto("init", "--approver-key", key, "--yes")
    repo.approved()
    stock_git_accepts(repo, repo.git("rev-list", LEDGER).split())
    repo.git("fsck", "--strict")


def test_a_hardware_keys_signature_counts_only_with_a_touch(sandbox, repo, waiting):
    private, algorithm = Ed25519PrivateKey.generate(), b"sk-ssh-ed25519@openssh.com"
    key = key_text(pack_strings(algorithm, private.public_key().public_bytes_raw(), b"ssh:"))

    def token(flags):
        def sign(data):
            trailer = bytes([flags, 0, 0, 0, 7])
            signed = hashlib.sha256(b"ssh:").digest() + trailer + hashlib.sha256(data).digest()
            return pack_strings(algorithm, private.sign(signed)) + trailer

        return Signer(key, lambda payload: make_signature(payload, key, sign))

    repo.auto("trust", "add", "Bo", key, "--yes")
    forge(repo, "approve", waiting, token(flags=0))
    assert repo.json("show")["phase"] == "spec"
    stock_git_accepts(repo, [forge(repo, "approve", waiting, token(flags=1))])
    assert repo.json("show")["phase"] == "implement"


def test_an_agent_cannot_approve_itself(sandbox, repo, waiting):
    assert repo.refused("approve", "--yes", "--key", sandbox.key("agent"))["error"] == "not_authorised"
    assert repo.refused("approve", "--yes", env={"CODEX_CI": "1"})["error"] == "person_needed"
    forge(repo, "approve", waiting, repo.ledger().worker)
    assert "not an approver's" in last(repo)["void"]
    forge(repo, "approve", waiting, None)
    assert "no valid SSH signature" in last(repo)["void"]
    forge(repo, "approve", waiting, sandbox.signer("ada"), root="1" * 40)
    assert "another ledger" in last(repo)["void"]
    assert repo.json("show")["phase"] == "spec"
    assert repo.json("approve", "--yes")["phase"] == "implement"
    assert repo.json("verify")["void"] == 3


def test_a_signature_copied_from_another_task_counts_for_nothing(repo, waiting):
    other = repo.approved("Other", start=False)
    signed = repo.ledger().repository.objects.content(repo.tip())
    store(
        repo,
        signed.replace(other.encode(), waiting["task"].encode()).replace(
            repo.head(f"{LEDGER}^").encode(), repo.tip().encode()
        ),
    )
    assert "no valid SSH signature" in last(repo)["void"]
    assert repo.json("show")["phase"] == "spec"


def test_a_rewrapped_signature_is_a_repeat(repo):
    task = repo.new()
    repo.auto("comment", task, "Once")
    original = repo.tip()
    data = repo.ledger().repository.objects.content(original)
    copy = store(repo, data.replace(b"SIGNATURE-----\n U1NI", b"SIGNATURE-----\n U1NI\n ", 1), "refs/copy")
    store(repo, build_commit(repo.head(f"{LEDGER}^{{tree}}"), [original, copy], "somebody", 0, b"merge\n", None))
    assert [event["void"] for event in repo.json("log", task)[1:]] == [None, "it repeats an earlier signed event"]


def test_garbage_is_void_and_never_fatal(repo):
    task, worker = repo.new(), repo.ledger().worker
    garbage(repo, b"\xff\x00")
    store(repo, f"tree {repo.head(f'{LEDGER}^{{tree}}')}\nparent {repo.tip()}\nauthor\n\n".encode())
    garbage(repo, b"x" * 3_000_000)
    forge(repo, "from-the-future", {"task": task}, worker)
    forge(repo, "edit", {"task": [task]}, worker)
    forge(repo, "edit", {"task": task, "priority": float("nan")}, worker)
    forge(repo, "edit", {"task": task, "title": [[[[[["deep"]]]]]]}, worker)
    forge(repo, "init", {"since": "0" * 40}, worker)
    repo.auto("comment", task, "Still works")
    report = repo.json("verify")
    assert (report["events"], report["void"]) == (11, 8)


def test_an_artifact_must_be_in_the_events_own_tree(repo):
    task = repo.json("new", "Add greeting")["id"]
    ledger, blob = repo.ledger(), repo.git("hash-object", "-w", "--stdin", input=SPEC)
    fields = {"task": task, "step": ledger.state.task(task).step, "blob": blob, "file": f"{task_folder(task)}/SPEC.md"}
    forge(repo, "submit", fields, ledger.worker)
    assert "not in its tree" in last(repo)["void"]


def test_a_lying_view_is_reported_and_repaired(repo):
    task = repo.new("True title")
    liar = forge(repo, "comment", {"task": task, "text": "x"}, repo.ledger().worker, tree=repo.head("HEAD^{tree}"))
    assert repo.json("verify")["lying_views"] == [liar]
    assert [finding["kind"] for finding in repo.json("audit", code=1)] == ["lying_view"]
    repo.auto("comment", task, "y")
    assert tomllib.loads(repo.git("show", f"{LEDGER}:{task_folder(task)}/task.toml"))["title"] == "True title"
    assert repo.json("verify")["lying_views"] == [liar]
    assert repo.json("audit") == []


def test_the_ledgers_log_reads_as_a_review(repo):
    repo.approved('Say "hi"\x1b[2J')
    log = repo.git("log", "-p", "--first-parent", LEDGER)
    assert "+The app greets people by name." in log
    assert '-phase = "spec"' in log and '+approved = ["spec by Ada"]' in log
    assert "\x1b" not in log


def test_no_damaged_event_is_taken_for_a_signed_one(repo, long):
    repo.new()
    ledger, chance = repo.ledger(), random.Random(1)
    objects = Repository.discover(repo.path).objects
    data = objects.content(ledger.tip)
    true_digest = read_commit(objects, ledger.tip).digest
    refused = 0
    for _ in range(100_000 if long else 3000):
        start = chance.randrange(len(data))
        piece = chance.choice(
            [b"", b"\n", b"\n ", b" ", b"\0", chance.randbytes(1), data[chance.randrange(len(data)) :][:40]]
        )
        commit = read_commit(objects, objects.add("commit", data[:start] + piece + data[start + chance.randrange(3) :]))
        try:
            read_event(objects, commit, ledger.root)
            assert commit.digest == true_digest
        except Refusal:
            refused += 1
        objects.discard()
    assert refused > 2000


def test_no_damaged_signature_verifies_another_payload(sandbox, long):
    signer, chance = sandbox.signer("ada"), random.Random(2)
    armoured = signer.sign(b"yes")
    assert check_signature(b"yes", armoured) == signer.key
    begin, *lines, end = armoured.split(b"\n")
    raw = base64.b64decode(b"".join(lines))
    for _ in range(100_000 if long else 3000):
        start = chance.randrange(len(raw))
        damaged = raw[:start] + chance.randbytes(chance.randrange(5)) + raw[start + chance.randrange(5) :]
        assert check_signature(b"no", b"\n".join([begin, base64.b64encode(damaged), end])) is None


def test_a_second_process_reads_the_same_events(repo, monkeypatch):
    repo.approved()
    garbage(repo)
    expected = dump(repo.ledger())
    monkeypatch.setattr(reading, "WORTH_A_PROCESS", 1)
    monkeypatch.setattr(reading, "read", None)
    assert dump(verify_ledger(Repository.discover(repo.path), None).ledger) == expected


def test_signing_somebody_elses_payload_does_not_void_theirs(sandbox, repo, waiting):
    base, worker, tree = repo.tip(), repo.ledger().worker, repo.head(f"{LEDGER}^{{tree}}")
    message = format_message("approve", repo.ledger().root, waiting)
    both = [
        store(repo, build_commit(tree, [base], "Ada", 1, message, each), "refs/x")
        for each in (worker, sandbox.signer("ada"))
    ]
    store(repo, build_commit(tree, both, "somebody", 0, b"merge\n", None))
    assert repo.json("show")["phase"] == "implement"


def test_a_repeated_key_is_malformed():
    with pytest.raises(Refusal, match="not an event"):
        parse_message(b'x\n\nAutomaton-Event: edit\nAutomaton-Root: r\na: {"a": [[[[[[1]]]]]], "a": 1}\n')
