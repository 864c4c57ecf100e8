from tests.loop.agents import Script, approved, task_of


def test_a_call_that_was_lost_with_its_machine_is_charged_to_its_task_once(sandbox, repo, remote):
    task = approved(repo)
    repo.auto("sync")
    lost, other = sandbox.clone(remote, "lost"), sandbox.clone(remote, "other")
    agent = Script(sandbox, cost=0, implement="hang")
    process = agent.start(lost, "run", task)
    agent.wait_until_hanging()
    process.kill()
    process.communicate()
    other.auto("sync")
    other.auto("claim", task, "--take")
    agent.act(cost=0)
    agent.run(other, task, "--max-iterations", "1", code=4)
    assert agent.run(other, task)["outcome"] == "complete"
    assert task_of(other, task).cost_usd == other.json("cost")["assumed_usd"] == 0.1
