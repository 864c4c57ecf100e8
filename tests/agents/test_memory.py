from concurrent.futures import ThreadPoolExecutor

import pytest

from gitflow_agent.agents.file_map import NOTE_LIMIT, FileMap
from gitflow_agent.agents.memory import LESSON_LIMIT, MODEL_LIMIT, Memory
from gitflow_agent.agents.protocol import Usage
from gitflow_agent.git.repository import Repository


@pytest.fixture
def project(sandbox):
    return sandbox.repo()


@pytest.fixture
def memory(project):
    memory = Memory(Repository.discover(project.path))
    memory.folder.mkdir(parents=True)
    return memory


def test_parallel_jobs_in_other_work_trees_lose_nothing(project, memory, sandbox):
    project.git("worktree", "add", "-q", "../other")

    def bench(number):
        own = Memory(Repository.discover(sandbox.folder / ("other", "repo")[number % 2]))
        own.record_attempt([Usage("org/m-4.1", 1, 100, 0, 0.5), Usage("aside", 1, 1, 0, 0.25)], number < 3)
        own.record_lesson(f"Task {number}", "it broke")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(bench, range(8)))
    assert memory.records() == {"org/m-4.1": (8, 3, 4.0), "aside": (0, 0, 2.0)}
    assert memory.prompt_text().count("it broke") == 8 and project.git("status", "--porcelain") == ""


def test_it_is_bounded_and_keeps_what_people_wrote(project, memory):
    (memory.folder / "lessons.md").write_bytes("\ufeff# Ours\r\n\r\n* Run make first.\r\n".encode())
    (memory.folder / "files.md").write_text("- `src/app.py`: billing\n")
    (memory.folder / "models.toml").write_text("# Mine\n[kept]\nattempts = 100\nsuccesses = 50\n")
    file_map = FileMap(Repository.discover(project.path), ["src/app.py"])
    for number in range(55):
        memory.record_lesson("Task", f"failure {number}\x1b[2J\nnoise\nValueError: {'x' * 500}\n1 failed")
        memory.record_attempt([Usage(f"m{number}", 1, 1, 0, None)], True)
        file_map.note([f"f{number}-{each}" for each in range(10)], "Task")
    memory.record_attempt([Usage("kept", 1, 1, 0, None)], True)
    text = memory.prompt_text()
    assert len(text) <= 1500 and "\x1b" not in text
    assert "- Run make first.\n- Task: failure 54\\x1b[2J: ValueError: xxx" in text
    assert memory.read("lessons.md").count("\n- ") == LESSON_LIMIT
    assert len(memory.records()) == MODEL_LIMIT and memory.records()["kept"] == (50.5, 25.5, 0)
    assert memory.read("models.toml").startswith("# Mine")
    assert memory.read("files.md").count("- `") == NOTE_LIMIT + 1 and "billing" in memory.read("files.md")


def test_the_stack_follows_the_project_unless_a_person_changed_it(project, memory):
    project.write({"pyproject.toml": '[project]\ndependencies = ["flask"]\n[tool.ruff]\n'})
    assert memory.stack().items() >= {"framework": "flask", "linter": "ruff"}.items()
    path = memory.folder / "stack.toml"
    path.write_text(path.read_text().replace('"ruff"', '"ours"', 1))
    project.write({"pyproject.toml": '[project]\ndependencies = ["django"]\n[tool.ruff]\n'})
    assert "framework django" in memory.prompt_text() and "linter ours" in memory.prompt_text()


@pytest.mark.parametrize("text", ["[half", '[m]\nattempts = "6"\n'])
def test_a_damaged_file_is_named_and_left_alone(memory, text):
    (memory.folder / "models.toml").write_text(text)
    memory.record_attempt([Usage("m", 1, 1, 0, None)], True)
    assert (memory.records(), memory.read("models.toml")) == ({}, text)
    assert memory.examine().state == "note" and "models.toml" in memory.examine().message
