def test_costs_add_up_by_task_model_and_day(repo, scene):
    costs = repo.json("cost")
    assert (costs["cost_usd"], costs["tokens"]) == (1.95, 175_500)
    assert [(row["model"], row["cost_usd"]) for row in costs["by_model"]] == [
        ("large-model", 1.33),
        ("small-model", 0.62),
    ]
    assert [row["task"] for row in costs["by_task"]] == [scene["flaky"].id, scene["search"].id]
    assert round(sum(row["cost_usd"] for row in costs["by_day"]), 2) == 1.95
    assert repo.json("cost", "search")["cost_usd"] == 0.62
    assert repo.auto("cost", "--since", "2999-01-01").stdout == "nothing has been spent\n"
    assert repo.auto("cost", "--by", "loop").stdout.split()[:6] == [
        "loop",
        "cost",
        "tokens",
        "night",
        "$1.95",
        "175,500",
    ]
