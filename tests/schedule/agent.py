AGENT = """case $AUTOMATON_ROLE-$AUTOMATON_PHASE in
implement-implement) id -un >"src/$AUTOMATON_TASK";;
implement-referee) echo 'Verdict: pass' >"$AUTOMATON_ARTIFACT";;
esac
echo '{"score": 1, "cost_usd": 0.01}' >"$AUTOMATON_RESULT"
"""
"""A shell command that finishes any `standard` task, and leaves its user's name in a file named after the task."""
