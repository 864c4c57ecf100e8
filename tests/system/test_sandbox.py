import os
import socket
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from gitflow_agent.checkouts.confinement import confined_runner
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.settings import load_settings
from gitflow_agent.system import sandbox as sandboxes
from gitflow_agent.system.credentials import is_secret
from tests.sandbox import Repo, program


@pytest.fixture(params=["as found", "without overlays"])
def work(request, sandbox, monkeypatch):
    """A linked work tree. Bubblewrap before 0.11 has no overlays."""
    program("bwrap")
    if request.param == "without overlays":
        monkeypatch.setattr(sandboxes, "_can_overlay", lambda home: False)
    repo = sandbox.repo("my repo")
    repo.git("worktree", "add", "-q", sandbox.folder / "work")
    work = Repo(sandbox, sandbox.folder / "work")
    work.main, work.home = repo, Repo(sandbox, sandbox.home)
    return work


def run(work, command, **options):
    return confined_runner(Repository.discover(work.path), load_settings(None), **options)(command, work.path, 60)


@contextmanager
def listening(family, address):
    """A server of the test's own, and a command that succeeds if it can connect to it."""
    with socket.socket(family) as server:
        server.bind(address)
        server.listen()
        yield f"import socket; socket.socket({family.value}).connect({server.getsockname()!r})"


def python(work, script, **options):
    work.write({"script.py": script})
    return run(work, f"{sys.executable} script.py", **options)


def test_ordinary_commands_work(work, sandbox):
    work.home.write({".local/bin/tool": "#!/bin/sh\necho tool ran\n", ".npmrc": "token"})
    (sandbox.home / ".local/bin/tool").chmod(0o755)
    sandbox.setenv(PATH=f"{sandbox.home}/.local/bin:{os.environ['PATH']}", NODE_ENV="test")
    cache = 'cache="${GOCACHE:-$HOME/.cache/go-build}"; mkdir -p "$cache"; touch "$cache/a"'
    scratch = 'git init -q "$(mktemp -d)"; touch /tmp/a; cat ~/.npmrc'
    done = run(work, f"set -e; tool; {cache}; {scratch}; echo $NODE_ENV >made; git status -s; git log --format=%s")
    assert done == (0, "tool ran\n?? made\nStart\n")
    assert (work.path / "made").read_text() == "test\n"


def test_a_project_and_its_virtual_environment_in_the_home_folder(work, sandbox):
    main = sandbox.repo("home/app")
    main.git("worktree", "add", "-q", "../app.worktrees/one")
    main.run(sys.executable, "-m", "venv", "--without-pip", sandbox.home / ".venvs/app")
    tree = Repo(sandbox, sandbox.home / "app.worktrees/one")
    done = run(tree, "~/.venvs/app/bin/python -c 'print(1)' >made; touch ~/app/new || git status -s")
    assert done.tail.endswith("Read-only file system\n?? made\n") and (tree.path / "made").read_text() == "1\n"


def test_a_program_may_lead_to_an_installation_in_the_temporary_folder(work, sandbox):
    with tempfile.TemporaryDirectory(dir="/tmp") as installed:
        files = {"v1/bin/tool": "#!/bin/sh\necho tool ran\n", "v1/lib/part": "", "other/notes": "private\n"}
        Repo(sandbox, Path(installed)).write(files)
        Path(installed, "v1/bin/tool").chmod(0o755)
        Path(installed, "latest").symlink_to("v1")
        (sandbox.home / ".local/bin").mkdir(parents=True, exist_ok=True)
        (sandbox.home / ".local/bin/tool").symlink_to(f"{installed}/latest/bin/tool")
        assert run(work, "~/.local/bin/tool") == (0, "tool ran\n")
        work.write({"look.sh": f"ls {installed} {installed}/v1"})
        assert run(work, "sh look.sh")[1].split() == [f"{installed}:", "latest", "v1", f"{installed}/v1:", "bin", "lib"]


def test_of_the_home_folder_only_toolchains_and_what_is_named_can_be_read(work, sandbox):
    private = ("Documents/taxes", "code/other/main.py", ".config/chat/log", ".local/share/mail/inbox", ".s3cfg")
    private += (".cache/mozilla/page", "dotfiles/notes")
    needed = (".cargo/registry/crate", "opt/tool/lib/data", "sdk/data", "fixtures/a", "shared/a", "code/library/a.py")
    work.home.write(dict.fromkeys(private, "PRIVATE\n") | dict.fromkeys(needed, "needed\n"))
    work.home.write({"opt/tool/bin/tool": "#!/bin/sh\necho ran\n", "envs/app/pyvenv.cfg": "", "Documents/bin/a": ""})
    work.home.write({"envs/app/lib/python3/site-packages/library.pth": f"{sandbox.home}/code/library\n"})
    work.home.write({".automaton/config.toml": 'sandbox.readable = ["~/shared"]'})
    work.git("config", "--file", sandbox.home / ".gitconfig", "include.path", "identity")
    (sandbox.home / "identity").write_text("[user]\nname = Included\n")
    (sandbox.home / ".gitconfig").rename(sandbox.home / "dotfiles/git")
    (sandbox.home / ".gitconfig").symlink_to("dotfiles/git")
    (sandbox.home / "opt/tool/bin/tool").chmod(0o755)
    (sandbox.home / "bin").mkdir()
    (sandbox.home / "bin/tool").symlink_to("../opt/tool/bin/tool")
    sandbox.setenv(PATH=f"{sandbox.home}/bin:{sandbox.home}/Documents/bin:{os.environ['PATH']}")
    sandbox.setenv(SDK=sandbox.home / "sdk", VIRTUAL_ENV=sandbox.home / "envs/app", OLDPWD=sandbox.home / "code")
    work.write({"check.sh": f"tool; git config user.name; cd; cat {' '.join((*private, *needed))} 2>/dev/null"})
    assert run(work, "sh check.sh ~/fixtures", sandboxed=False).tail.count("PRIVATE") == len(private)
    assert run(work, "sh check.sh ~/fixtures").tail.split() == ["ran", "Included", *["needed"] * len(needed)]


def test_an_agent_opens_nothing_by_naming_it_or_by_leaving_a_link(work, sandbox):
    work.home.write({"Documents/taxes": "PRIVATE\n"})
    assert "No such file" in run(work, "cat ~/Documents/taxes", is_persons_command=False).tail
    (work.path / "bin").symlink_to(sandbox.home / "Documents")
    sandbox.setenv(PATH=f"{work.path}/bin:{os.environ['PATH']}")
    assert "No such file" in run(work, "cat bin/taxes").tail


def test_nothing_outside_the_work_tree_changes(work, sandbox):
    def everything():
        files = (path for path in sandbox.folder.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    before = everything()
    targets = [work.main.path / name for name in ("README.md", ".git/config", ".git/hooks/pre-commit")]
    targets += [".git", sandbox.home / ".gitconfig", sandbox.folder / "new"]
    writes = "".join(f"echo '# x' >>'{target}'; " for target in targets)
    done = run(work, f"git commit --allow-empty -m x; git branch other; {writes} echo tried")
    assert done.tail.endswith("tried\n") and "Read-only file system" in done.tail
    assert everything() == before


def test_keys_are_hidden(work, sandbox):
    in_home = (".ssh/id_ed25519", ".automaton/keys/approver", ".codex/auth.json", ".claude.json", ".aws/credentials")
    elsewhere = ("vault/ada", "moved/keys/approver", "cloud.json", "own/secret", "my repo/.git/automaton/keys/worker")
    places = [*(f"home/{name}" for name in (*in_home, ".config/gh/hosts.yml")), *elsewhere]
    folder = Repo(sandbox, sandbox.folder)
    folder.write(dict.fromkeys(places, "SECRET\n") | {"plain": "plain\n"})
    folder.write({"moved/config.toml": f'sandbox.hide = ["{folder}/own"]'})
    (sandbox.home / "link").symlink_to(sandbox.folder / "vault/ada")
    work.git("config", "automaton.key", "~/link")
    sandbox.setenv(AUTOMATON_HOME=f"{folder}/moved", GOOGLE_APPLICATION_CREDENTIALS=f"{folder}/cloud.json")
    sandbox.setenv(OPENAI_API_KEY="SECRET", SSH_AUTH_SOCK="SECRET")
    command = "env; cat " + " ".join(f"'{folder}/{name}'" for name in (*places, "plain"))
    assert run(work, command, sandboxed=False).tail.count("SECRET") == len(places)
    tail = run(work, command).tail
    assert "SECRET" not in tail and tail.endswith("plain\n")


def test_tokens_in_the_repositorys_config_are_hidden(work):
    work.git("remote", "add", "origin", "https://ada:SECRET@example.com/app.git")
    work.git("config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic SECRET")
    done = run(work, "git config --list; git remote get-url origin")
    assert "SECRET" not in done.tail and done.tail.endswith("https://example.com/app.git\n")


def test_an_agents_socket_cannot_be_reached(work):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, listening(socket.AF_UNIX, f"{folder}/agent") as connect:
        assert python(work, connect, sandboxed=False).code == 0
        assert "FileNotFoundError" in python(work, connect).tail
        assert "No such file" in run(work, f"ls {folder}/agent").tail


@pytest.mark.parametrize("home", ["/", "/tmp", "/nonexistent"])
def test_it_works_where_the_user_has_no_home_of_their_own(work, sandbox, home):
    sandbox.setenv(HOME=home)
    assert run(work, "echo hi >/dev/null && touch /tmp/a made") == (0, "")


def test_the_network_can_be_switched_off_and_loopback_still_serves(work):
    with listening(socket.AF_INET, ("127.0.0.1", 0)) as connect:
        assert python(work, connect).code == 0
        assert "ConnectionRefusedError" in python(work, connect, network=False).tail
    own = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    assert python(work, own, network=False) == (0, "")


def test_the_user_can_open_a_folder_and_pass_a_variable(work, sandbox):
    settings = '[sandbox]\nwritable = ["~/.m2"]\nkeep_variables = ["DB_PASSWORD"]\n'
    work.home.write({".automaton/config.toml": settings, ".m2/old": ""})
    sandbox.setenv(DB_PASSWORD="test")
    assert run(work, "echo $DB_PASSWORD >~/.m2/new").code == 0
    assert (sandbox.home / ".m2/new").read_text() == "test\n"


@pytest.mark.parametrize("setting", ["sandbox.enabled = false", 'agents.codex.program = "./mine"'])
def test_a_work_tree_cannot_loosen_it(sandbox, setting):
    Repo(sandbox, sandbox.folder).write({".automaton/config.toml": setting})
    with pytest.raises(Refusal, match="never taken from a work tree"):
        load_settings(sandbox.folder)


@pytest.mark.parametrize("script", [None, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"])
def test_a_sandbox_that_is_missing_or_cannot_run_is_refused(sandbox, script):
    if script:
        (sandbox.folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (sandbox.folder / "bwrap").chmod(0o755)
    sandbox.setenv(PATH=sandbox.folder)
    with pytest.raises(Refusal, match="Permission denied" if script else "not installed") as refusal:
        sandboxes.require_sandbox()
    assert "--no-sandbox" in refusal.value.hint


def test_the_macos_profile_takes_paths_as_parameters_and_deeper_rules_come_last(sandbox):
    outer = sandbox.folder / 'a "b" (c)'
    for name in ("keys", "work"):
        (outer / name).mkdir(parents=True)
    runner = sandboxes.SandboxRunner({}, outer / "none", (outer / "keys",), (outer,), network=False)
    *parameters, _, profile = runner.seatbelt_profile("", outer / "work", outer / "none")
    paths = [parameter.partition("=")[2] for parameter in parameters[1::2]]
    rules = dict(zip(paths, (line.split()[0] for line in profile.splitlines()[-len(paths) :]), strict=True))
    assert [(path, rule) for path, rule in rules.items() if path.startswith(str(sandbox.folder))] == [
        (str(outer), "(allow"),
        (f"{outer}/keys", "(deny"),
        (f"{outer}/work", "(allow"),
        (str(sandbox.home), "(deny"),
        (f"{sandbox.home}/.gitconfig", "(allow"),
    ]
    assert str(outer) not in profile and "(deny network-outbound)" in profile
    with_network = replace(runner, network=True).seatbelt_profile("", outer / "work", outer / "none")[-1]
    assert ["com.apple.SecurityServer" in each for each in (profile, with_network)] == [True, False]
    assert '(deny mach-lookup (global-name "com.apple.secd"))' in with_network


def test_secrets_are_told_from_other_variables():
    secret = "ANTHROPIC_API_KEY GITHUB_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD npm_config__authToken"
    plain = "PATH PWD GIT_CONFIG_KEY_0 GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM KEYBOARD MAX_TOKENS DATABASE_URL"
    assert [name for name in f"{secret} {plain}".split() if is_secret(name)] == secret.split()


def test_a_cache_outside_the_home_folder_has_a_stand_in_that_can_be_written(sandbox, work):
    (cache := sandbox.folder / "cache").mkdir()
    sandbox.setenv(UV_CACHE_DIR=cache)
    assert run(work, 'mkdir -p "$UV_CACHE_DIR" && touch "$UV_CACHE_DIR/lock"').code == 0
    assert not any(cache.iterdir())
