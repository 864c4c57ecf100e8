from gitflow_agent.agents.builtin.routing import assess, route
from gitflow_agent.agents.memory import TrackRecord


def test_tasks_are_judged():
    assert assess("Fix a typo in the README", "", 9000)[:2] == ("docs", "easy")
    assert assess("Add docs search", "", 9000)[:2] == ("feature", "medium")
    assert assess("Fix the deadlock", "Two threads wait.", 500)[:2] == ("fix", "hard")


def test_routing_goes_up_after_a_failure_and_down_near_the_budget():
    def tier(difficulty, failures=0, records=(), left=None, names=("light", "standard", "strong")):
        prices = {"light": 0.01, "standard": 0.1, "strong": 1}
        return route({name: name for name in names}, difficulty, failures, dict(records), left, prices.get)[0]

    assert [tier("easy", failures) for failures in range(4)] == ["light", "standard", "strong", "strong"]
    assert [tier("hard", left=left) for left in (2, 0.5, 0.05, 0)] == ["strong", "standard", "light", "light"]
    assert tier("hard", 2, names=["standard"]) == tier("easy", names=["standard", "strong"]) == "standard"
    assert [tier("easy", records={"light": TrackRecord(tries, 1)}) for tries in (4, 5)] == ["light", "standard"]
    assert tier("hard", records={"strong": TrackRecord(10, 9, 1.0)}, left=0.5) == "strong"
