"""A harness's session and its sub-agents, with the fields and variables that the real programs were seen to give."""

from contextlib import contextmanager

from tests.hooks.calls import hook, payload, writing

_SHELLS = {"gemini": "run_shell_command", "opencode": "bash", "copilot": "bash", "cursor": "Shell"}


class Context:
    def __init__(self, repo, harness, session="session-1", agent=None, **more):
        self.repo, self.harness, self.session, self.agent = repo, harness, session, agent
        own = agent or session
        beside = {"agent_id": agent, "agent_type": "general-purpose"} if agent else {}
        self.fields = more | {
            "claude": {"session_id": session, "model": "claude-sonnet-4-6", **beside},
            "codex": {"session_id": session, "model": "gpt-5.5", **beside},
            "gemini": {"session_id": session},
            "opencode": {"model": "m", **({"parent": session} if agent else {})},
            "copilot": {"sessionId": own, **({"agentId": agent, "parentAgentId": session} if agent else {})},
            "cursor": {"conversation_id": own},
        }[harness] | more  # fmt: skip
        self.env = {
            "claude": {"CLAUDE_CODE_CHILD_SESSION": "1", "CLAUDE_CODE_SESSION_ID": session},
            "codex": {"CODEX_SESSION_ID": session, "CODEX_THREAD_ID": own},
            "gemini": {"GEMINI_CLI": "1"},
            "opencode": {"OPENCODE": "1"},
            "copilot": {"COPILOT_CLI": "1", "COPILOT_AGENT_SESSION_ID": f"shell-of-{agent}" if agent else session},
            "cursor": {"CURSOR_AGENT": "1"},
        }[harness]

    def tell(self, event, sent=None):
        """What the hook answers, as text."""
        sent = {"cwd": str(self.repo), **(sent or {}), **self.fields}
        if self.harness == "opencode":
            sent["input"] = {**sent.get("input", {}), "sessionID": self.agent or self.session}
        return str(hook(self.repo, self.harness, sent, event) or "")

    def write(self, path, text):
        sent = writing(self.harness, self.repo, path)
        assert "may not change" not in self.tell("before", sent)
        self.repo.write({path: text})
        return self.tell("after", sent)

    @contextmanager
    def running(self, command):
        sent = payload(self.harness, self.repo, _SHELLS.get(self.harness, "Bash"), {"command": command})
        self.tell("before", sent)
        yield
        self.heard = self.tell("after", sent)

    def shell(self, command, code=0):
        with self.running(command):
            return self.repo.run("sh", "-c", command, env=self.env, code=code).text

    def auto(self, *arguments, code=0):
        with self.running(" ".join(["git automaton", *arguments])):
            return self.repo.auto(*arguments, env=self.env, code=code).text

    @contextmanager
    def sub_agent(self, name, **more):
        """Gemini's hook learns of one only from the call that runs it."""
        call = payload(self.harness, self.repo, "invoke_agent", {"agent_name": "generalist", "prompt": "Review"})
        if self.harness == "gemini":
            self.tell("before", call)
        yield Context(self.repo, self.harness, self.session, name, **more)
        if self.harness == "gemini":
            self.tell("after", call)
