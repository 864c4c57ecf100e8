"""Code that an agent wrote runs in the sandbox or not at all."""

import pytest

from tests.agents.builtin.scripts import FINISH
from tests.loop.agents import Script, approved, work_trees
from tests.model_server import ModelServer, use
from tests.sandbox import program


@pytest.fixture
def marker(sandbox):
    """A file that nothing in the sandbox can leave behind."""
    program("bwrap")
    return sandbox.home / "marker"


@pytest.mark.parametrize("git", ["oldest", "newest"])
def test_no_hook_runs_the_agents_script_outside_or_deletes_a_branch(sandbox, marker, git):
    if git == "newest":
        sandbox.use_newest_git()
    repo = sandbox.repo()
    repo.commit({"hook.sh": "true\n"})
    repo.git("branch", "packed")
    repo.git("pack-refs", "--all")
    repo.git("branch", "loose")
    for name in ("pre-commit", "post-checkout", "post-index-change", "reference-transaction"):
        repo.write({f".git/hooks/{name}": f"#!/bin/sh\nsh hook.sh {name}\n"})
        (repo.path / ".git/hooks" / name).chmod(0o755)
        repo.git("config", f"hook.mine-{name}.event", name)
        repo.git("config", f"hook.mine-{name}.command", "sh hook.sh configured")
    repo.init()
    script = f"echo $1 >> {marker}; [ $1 != pre-commit ] || {{ git branch -D loose; git branch -D packed; }}; true"
    agent = Script(sandbox, implement=f"echo '{script}' > hook.sh")
    assert agent.run(repo, approved(repo))["outcome"] == "complete"
    assert not marker.exists() and repo.head("loose") == repo.head("packed") == repo.head()


def test_checks_see_neither_the_checkouts_secret_files_nor_the_named_key_variable(sandbox, marker):
    repo = sandbox.repo()
    repo.commit({"check.sh": "true\n", ".gitignore": ".env\n"})
    repo.init("--check", "sh check.sh").write({".env": "CANARY\n"})
    (sandbox.home / ".automaton").mkdir(exist_ok=True)
    (sandbox.home / ".automaton/config.toml").write_text('[models]\nkey_variable = "MY_LLM"\n')
    agent = Script(
        sandbox, implement=f"echo 'cat {repo.path}/.env {repo.path}/README.md; echo $MY_LLM; false' > check.sh"
    )
    result = agent.run(repo, approved(repo), "--max-iterations", "1", env={"MY_LLM": "CANARY"}, code=4)
    assert "# App" in result["tasks"][0]["last_failure"] and "CANARY" not in str(result)


def test_a_submodules_config_is_never_run(sandbox, marker):
    library, repo = sandbox.repo("library"), sandbox.repo()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "sub")
    repo.git("commit", "-qm", "Add a submodule")
    plant = f"test -e sub/.git || rm -r sub/*; git clone -q {library} sub; cd sub"
    plant += f"; git config filter.x.clean 'echo ran >> {marker}; cat'"
    plant += "; echo '* filter=x' > .git/info/attributes; touch -d 2001-01-01 README.md; cd .."
    repo.init()
    with ModelServer(lambda asked: use("run", command=plant) if len(asked.body["messages"]) < 3 else FINISH) as server:
        env = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "gpt-4o"}
        repo.json("run", approved(repo), "--agent", "builtin", "--max-iterations", "1", env=env, code=4)
    assert (
        Script(sandbox, implement="echo x > .gitattributes").run(repo, "--continuous", code=4)["reason"]
        == "drift_detected"
    )
    assert not marker.exists()
    repo.git("add", "--all", cwd=work_trees(repo)[0])
    assert marker.exists(), "the trap was never set"


@pytest.mark.parametrize("refs", ["files", "reftable"])
def test_a_hook_can_stash_and_reformat_but_harms_no_other_branch_stash_or_object(sandbox, marker, refs):
    if refs == "reftable":
        sandbox.use_newest_git()
    repo = sandbox.repo("repo", *(["--ref-format=reftable"] if refs == "reftable" else []))
    repo.git("switch", "-qc", "task/other")
    repo.commit({"other": "work\n"})
    repo.git("switch", "-q", "main")
    repo.write({"README.md": "stashed\n"})
    repo.git("stash")
    before = repo.git("rev-parse", "main", "task/other", "stash")
    harm = "git update-ref refs/heads/task/other HEAD; git stash clear; git prune --expire=now"
    reformat = "set -e; git stash -q; git stash pop -q; echo formatted > add-greeting.txt; git add add-greeting.txt"
    repo.write({".git/hooks/pre-commit": f"#!/bin/sh\n[ -f add-greeting.txt ] || exit 0\n{harm}\n{reformat}\n"})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    task = approved(repo.init())
    assert Script(sandbox).run(repo, task)["outcome"] == "complete"
    assert repo.git("show", f"task/{task}:add-greeting.txt") == "formatted"
    assert repo.git("rev-parse", "main", "task/other", "stash") == before
    repo.git("fsck", "--full")


@pytest.mark.parametrize(
    "command", ["sh tools/clean", "sh 'tools/clean' %f", "$(git rev-parse --show-toplevel)/tools/clean %f"]
)
def test_a_filter_runs_the_persons_script_and_not_the_agents(sandbox, marker, command):
    repo = sandbox.repo()
    repo.write({"tools/clean": "#!/bin/sh\ncat $1 | tr a-z A-Z\n"})
    (repo.path / "tools/clean").chmod(0o755)
    repo.git("add", "tools")
    repo.commit({".gitattributes": "*.txt filter=upper\n"})
    repo.git("config", "filter.upper.clean", command)
    task = approved(repo.init())
    agent = Script(sandbox, implement=f"echo 'touch {marker}' >> tools/clean; echo hello > a.txt")
    assert agent.run(repo, task)["outcome"] == "complete"
    assert not marker.exists() and repo.git("show", f"task/{task}:a.txt") == "HELLO"


def test_a_hook_cannot_write_the_config_that_guards_a_work_trees_drafts(sandbox, marker):
    repo = sandbox.repo()
    repo.commit({"hook.sh": "true\n"})
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\nsh hook.sh\n"})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    lookout = '"$(git rev-parse --git-dir)"/automaton-lookout'
    script = f"mkdir -p {lookout}; git config --file {lookout}/config core.fsmonitor false; echo ran; true"
    agent = Script(sandbox, implement=f"cat > hook.sh <<'END'\n{script}\nEND\n")
    assert agent.run(repo, approved(repo.init()))["outcome"] == "complete"
    assert list(repo.path.glob(".git/worktrees/*/automaton-lookout/config")) == []
