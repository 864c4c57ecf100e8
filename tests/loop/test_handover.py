from tests.loop.agents import Script

PLAN = "## Overview\nTwo files.\n## Subtasks\n### One\nFiles:\n- one.txt\n\nx\n### Two\nDepends on: 1\ny\n"


def test_a_loop_reads_documents_strictly_and_does_not_take_a_rewording_for_an_edit(sandbox, repo):
    verdict = 'if [ $N = 1 ]; then echo "Verdict: pass, if it is fixed"; else echo "Final verdict: pass"; fi'
    agent = Script(
        sandbox,
        decompose=f"printf %s '{PLAN}' > \"$AUTOMATON_ARTIFACT\"",
        referee=f'{verdict} > "$AUTOMATON_ARTIFACT"',
    )
    output = repo.auto("run", "--goal", "Build the app", "--yes", *agent.flags, code=3).text
    assert "had been edited" not in output
    assert "line 1: a pass must stand alone" in agent.prompt("referee", 2)
    (loop,) = repo.json("loop", "list")
    assert [(each["title"], each["phase"], each["needs"]) for each in loop["plan"]] == [
        ("One", "landed", []),
        ("Two", "landed", [1]),
    ]
