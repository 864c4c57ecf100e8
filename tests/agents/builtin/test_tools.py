import os

from tests.agents.builtin.scripts import together
from tests.model_server import use

STOP = use("ask", question="Enough?")
KEY = "sk-test-0123456789abcdef"


def try_tools(desk, *uses, **changes):
    assert desk.run(together(*uses), STOP, **changes).question == "Enough?"
    return desk.results


def test_reading_and_searching(desk):
    desk.repo.commit({"long.txt": "".join(f"row {n}\n" for n in range(1, 9001)), "blob": b"\0\1"}, hooks=False)
    results = try_tools(
        desk.start(),
        use("read", path="README.md"),
        use("read", path="src"),
        use("read", path="long.txt", start=8999),
        use("read", path="blob"),
        use("read", path="missing"),
        use("search", pattern=r"line 1\d$", path="src"),
        use("search", pattern="--no such thing"),
        use("search", pattern="("),
        use("read", path="long.txt"),
    )
    assert results[:3] == ["# App\n", "app.py", "[lines 8999 to 9000 of 9000]\nrow 8999\nrow 9000\n"]
    assert "not a text file" in results[3] and results[4] == "Error: there is no file missing"
    assert results[5].splitlines() == [f"src/app.py:{n}: line {n}" for n in range(10, 20)]
    assert results[6] == "No match." and "fatal" in results[7]
    assert results[8].startswith("[lines 1 to ") and len(results[8]) < 18_000


def test_an_edit_that_does_not_match_changes_nothing(desk):
    before = desk.read("src/app.py")
    good, bad = (
        "--- a/README.md\n+++ b/README.md\n@@\n-# App\n+# New\n",
        "--- a/src/app.py\n+++ b/src/app.py\n@@\n-x\n+y\n",
    )
    blocked = "--- /dev/null\n+++ b/src/app.py/inside\n@@\n+y\n"
    results = try_tools(
        desk.start(),
        use("edit", path="src/app.py", old="line 99", new="x"),
        use("edit", path="src/app.py", old="line 1", new="x"),
        use("edit", path="src/app.py", new="x"),
        use("edit", path="src/app.py", old_text="line 2\n", new="x"),
        use("patch", diff=good + bad),
        use("patch", diff=good + blocked),
    )
    causes = ["is not in", "more than once", "have not read all", "edit needs", "does not match", "Error"]
    assert [cause in result for cause, result in zip(causes, results, strict=True)] == [True] * 6, results
    assert (desk.read("src/app.py"), desk.repo.git("status", "--porcelain")) == (before, "")


def test_edits_keep_how_a_file_was_saved(desk):
    desk.repo.write({"run.sh": b"\xef\xbb\xbfone\r\ncaf\xe9\r\ntwo\r\nthree"})
    (desk.repo.path / "run.sh").chmod(0o755)
    diff = "--- a/run.sh\n+++ b/run.sh\n@@ -1 +1 @@\n-one\n+1\n--- a/README.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-# App\n"
    try_tools(desk.start(), use("edit", path="run.sh", old="two\nthree", new="2\n3"), use("patch", diff=diff))
    assert (desk.repo.path / "run.sh").read_bytes() == b"\xef\xbb\xbf1\r\ncaf\xe9\r\n2\r\n3"
    assert os.access(desk.repo.path / "run.sh", os.X_OK) and not (desk.repo.path / "README.md").exists()


def test_writes_pass_the_guard_and_stay_in_the_work_tree(desk, sandbox):
    desk.start("--scope", "greet.py", "--scope", "link")
    (desk.repo.path / "link").symlink_to(sandbox.folder / "outside")
    paths = ["README.md", ".git/config", ".automaton/config.toml", "../outside", "link", "~/x", str(sandbox.home / "x")]
    results = try_tools(desk, use("read", path="README.md"), *(use("edit", path=path, new="x") for path in paths))
    assert all(result.startswith("Error") for result in results[1:]) and "may change only" in results[1]
    assert not (sandbox.folder / "outside").exists() and not (sandbox.home / "x").exists()
    assert desk.repo.git("status", "--porcelain") == "?? link"


def test_what_a_command_writes_against_the_guard_is_undone(desk):
    desk.repo.write({"mine.txt": "unsaved\n"})
    command = "echo x | tee greet.py mine.txt 'new *' './~' hid; rm README.md; echo hid > .gitignore"
    (result,) = try_tools(desk.start("--scope", "greet.py"), use("run", command=command))
    assert "Its change to README.md was undone" in result
    assert desk.repo.git("status", "--porcelain", "--ignored", "--", ":!.automaton").split("\n") == [
        "?? greet.py",
        "?? mine.txt",
    ]
    assert desk.read("mine.txt") == "unsaved\n"


def test_keys_and_files_outside_never_reach_the_model(desk, sandbox):
    sandbox.setenv(GATEWAY=KEY, OTHER_API_KEY="hush-variable")
    desk.settings["models.key_variable"] = "GATEWAY"
    (sandbox.home / ".netrc").write_text("hush-home\n")
    (sandbox.home / "notes.txt").write_text("hush-outside\n")
    files = {".env": "greet=hush-env\n", "certs/greet.pem": "hush-pem\n", "pasted.txt": KEY, ".env.example": "A=\n"}
    desk.repo.commit({"certs/a.txt": "", "dir/notes.txt": "", "greet.md": f"{KEY}\n"}, hooks=False)
    desk.start(spec="Greet as in .env, certs/greet.pem, greet.md, link and dir/notes.txt.")
    desk.repo.write({**files, "dir/notes.txt": None})
    (desk.repo.path / "dir").rmdir()
    (desk.repo.path / "dir").symlink_to(sandbox.home)
    (desk.repo.path / "link").symlink_to(".env")
    paths = [*files, "link", "dir/notes.txt", "../home/notes.txt", "~/.netrc", ".git/automaton/worker"]
    command = "cat .env certs/greet.pem ~/.netrc pasted.txt; env; echo ran"
    results = try_tools(
        desk, *(use("read", path=path) for path in paths), use("search", pattern="hus[h]"), use("run", command=command)
    )
    assert results[2:4] == ["[key]", "A=\n"] and results[-2] == "No match." and results[-1].endswith("ran")
    assert "GATEWAY" not in results[-1]
    said = desk.server.requests[-1].text + (sandbox.folder / "call/transcript.log").read_text()
    assert "hush" not in said and KEY not in said
    assert desk.server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert desk.read(".env") == files[".env"]


def test_commands_have_no_network(desk):
    reach = use(
        "run", command=f"python -c \"import socket; socket.create_connection(('127.0.0.1', {desk.server.port}))\""
    )
    assert "ConnectionRefusedError" in try_tools(desk.start(), reach)[0]
    assert try_tools(desk, reach, sandboxed=False) == ["Exit code 0."]
