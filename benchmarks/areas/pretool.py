"""The installed pre-tool hook, started through a shell as Claude Code starts it, beside tdd-guard's."""

import json
import re

from benchmarks.kit import Command

TDD_GUARD = "tdd-guard@1.7.0"
OTHERS = {
    "codex": (".codex/hooks.json", "Write"),
    "gemini": (".gemini/settings.json", "write_file"),
    "copilot": (".github/hooks/git-automaton.json", "create"),
    "cursor": (".cursor/hooks.json", "Write"),
}


def run(bench):
    peer = bench.npm(TDD_GUARD) / ".bin" / "tdd-guard"
    for size in bench.sizes:
        compare(bench, size, peer)
        if not bench.turns:
            other_harnesses(bench, size)


def other_harnesses(bench, size):
    """Each one's own command, from the settings that `connect` wrote."""
    project = bench.project(size)
    bench.implementing(project)
    bench.auto(project, "connect", *OTHERS)
    commands = {}
    for name, (settings, tool) in OTHERS.items():
        lines = re.findall(r'"(?:command|bash)": (".* before.*")', (project / settings).read_text())
        sent = {"session_id": "s", "cwd": str(project), "tool_name": tool, "tool_input": {"file_path": "src/new.py"}}
        commands[name] = Command(["sh", "-c", json.loads(lines[0])], project, json.dumps(sent).encode())
    bench.compare(f"An allowed write in other harnesses, at {size:,} tasks", commands)


def compare(bench, size, peer):
    project = bench.project(size)
    bench.implementing(project)
    bench.auto(project, "connect", "claude")
    hooks = json.loads((project / ".claude/settings.local.json").read_text())["hooks"]

    def call(event, tool="", line=None, **arguments):
        sent = {"session_id": "s", "transcript_path": "t", "cwd": str(project), "hook_event_name": event}
        sent |= {"tool_name": tool, "tool_input": arguments}
        words = ["sh", "-c", line or hooks[event][0]["hooks"][0]["command"]]
        return Command(words, project, json.dumps(sent).encode(), env={"CLAUDE_PROJECT_DIR": str(project)})

    def write(path, line=None):
        return call("PreToolUse", "Write", line, file_path=str(project / path), content="text\n" * 200)

    before = {
        "allowed write": write("src/new.py"),
        "denied write": write(".claude/settings.json"),
        "read": call("PreToolUse", "Read", file_path=str(project / "src/new.py")),
        "shell": call("PreToolUse", "Bash", command="ls"),
    }
    for label, command in before.items():
        said = bench.sh(project, *command.words, input=command.input.decode(), env=command.env)
        assert ("it is protected" in said) if label == "denied write" else not said, said
    others = {
        "after a shell command": call("PostToolUse", "Bash", command="ls"),
        "brief at the start": call("SessionStart"),
        # It ignores Markdown files, so it calls no model.
        "tdd-guard": write("NOTES.md", str(peer)),
    }
    timings = bench.compare(f"Harness hook at {size:,} tasks", before | others)
    for label in before:
        ours, name = timings[label].ms, f"pre-tool hook, {label} at {size:,} tasks"
        bench.goal(f"{name}, × python", ours / timings["python -c pass"].ms, at_most=2)
        bench.goal(f"{name}, times as fast as tdd-guard", timings["tdd-guard"].ms / ours, at_least=8)
