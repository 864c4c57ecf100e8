from contextlib import nullcontext

import pytest

from gitflow_agent.forges.gitlab import GitLabPipeline
from gitflow_agent.rules.errors import Refusal


@pytest.mark.parametrize(
    ("text", "fits"),
    [
        ("", True),
        ("a: {script: b, only: [merge_requests]}", True),
        ("a: {script: b, except: [merge_requests]}", False),
        ("a: {script: b, rules: [if: $CI_MERGE_REQUEST_IID]}", True),
        ("include: {template: Workflows/MergeRequest-Pipelines.gitlab-ci.yml}\na: {script: b}", True),
        ("include: {project: a/b, file: c.yml}", False),
        ("workflow: {rules: [if: $CI_COMMIT_BRANCH]}", False),
        ("workflow: {rules: [{if: $CI_MERGE_REQUEST_ID, when: never}, when: always]}", False),
        ("workflow: {rules: [{if: $CI_MERGE_REQUEST_TITLE =~ /x/, when: never}, when: always]}", True),
        ("a: [", False),
    ],
)
def test_which_gitlab_pipelines_run_for_merge_requests(text, fits):
    with nullcontext() if fits else pytest.raises(Refusal):
        GitLabPipeline(lambda path: text, []).check_runs_for_merge_requests()
