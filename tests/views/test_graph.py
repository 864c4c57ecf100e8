import re

from tests.importing.samples import JSONL
from tests.views.scenes import HOSTILE, spend


def test_the_graph(repo):
    form = next(task["id"] for task in repo.json("import", "-", input=JSONL)["created"] if task["title"] == "Form")
    assert repo.auto("graph").stdout.split("\n  ")[:8] == [
        "flowchart LR",
        't1["Log in<br>spec"]',
        't2["Form<br>spec"]',
        't3["Session<br>spec"]',
        't4["Log out<br>spec"]',
        "t2 --> t3",
        "t1 --> t4",
        "t1 -.- t2",
    ]
    assert '["Set up<br>landed"]:::landed' in repo.auto("graph", "--all").stdout
    assert {task["title"] for task in repo.json("graph", form)["tasks"]} == {"Set up", "Log in", "Form", "Session"}


def test_text_stays_text(repo):
    title = '"] --> x `**b**` %%{init}%% direction TB\x1b $$'
    task = repo.ledger().state.task(repo.new(title))
    spend(repo.ledger(), task, 0.1, model="m\x1b[2J")
    label = re.search(r't1\["(.*)<br>spec"\]', repo.auto("graph").stdout)[1]
    assert re.fullmatch(r"([\w ]|#\d+;)+", label) and "direction TB" not in label
    assert re.sub(r"#(\d+);", lambda found: chr(int(found[1])), label) == title.replace("\x1b $", "\\x1b $\u2060")
    shown = repo.auto("import", "-", "--dry-run", input=f"- [\x1b] {HOSTILE}").stdout
    shown += repo.auto("list", "--tree").stdout + repo.auto("cost").stdout + repo.auto("export").stdout
    assert shown.count("\\x1b") == 5 and not {"\x1b", "\x07", "\u202e"} & set(shown)
