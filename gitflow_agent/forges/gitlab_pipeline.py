"""What a project's own GitLab pipeline means for our jobs. Only local includes can be read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from typing import Any

from gitflow_agent.rules.errors import Refusal

MAIN, OURS = ".gitlab-ci.yml", ".gitlab/automaton.yml"
_MENTION = re.compile(r"merge_?request", re.IGNORECASE)
_EVERY_MERGE_REQUEST = re.compile(r"""\$CI_PIPELINE_SOURCE *== *["']merge_request_event["']|\$CI_MERGE_REQUEST_I?ID""")
_WORKFLOW = (
    'workflow: {rules: [{if: $CI_PIPELINE_SOURCE == "merge_request_event"}, '
    '{if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push", when: never}, {when: always}]}'
)


class Pipeline:
    def __init__(self, read: Callable[[str], str], paths: list[str]) -> None:
        """`paths` are those that an include may name."""
        self._settings: dict[str, Any] = {}
        self._elsewhere: list[str] = []
        files = [MAIN]
        for path in files:
            for document in _documents(read(path), path):
                self._settings = document | self._settings
                for entry in _flat(document.get("include")):
                    name = entry.get("local") or entry.get("template") if isinstance(entry, dict) else entry
                    name = name.removeprefix("/") if isinstance(name, str) else ""
                    found = [each for each in dict.fromkeys([OURS, *paths]) if fnmatch(each, name)]
                    files += [each for each in found if each not in files]
                    self._elsewhere += [] if found else [name]
        self.includes_ours = OURS in files

    @property
    def stages(self) -> list[str]:
        """Not `.pre` or `.post`: a pipeline that has nothing else does not run."""
        named = [stage for stage in _flat(self._settings.get("stages")) if isinstance(stage, str)]
        return [stage for stage in named if stage not in (".pre", ".post")] or ["build", "test", "deploy"]

    def check_runs_for_merge_requests(self) -> None:
        """`Pipelines must succeed` looks at the merge request's pipeline alone, once there is one."""
        jobs = [job for name, job in self._settings.items() if isinstance(job, dict) and name != "workflow"]
        if rules := _rules(self._settings.get("workflow")):
            if not _admits_merge_requests(rules):
                hint = 'make `- if: $CI_PIPELINE_SOURCE == "merge_request_event"` the first of them'
                message = "your `workflow: rules` start no merge request pipeline, so our jobs would never run"
                raise Refusal("branch_pipelines", message, hint)
        elif self._elsewhere or any(job.keys() & {"script", "run", "trigger", "extends"} for job in jobs):
            signs = [rule.get("if") for job in jobs for rule in _rules(job) if rule.get("when") != "never"]
            for only in (job.get("only") for job in jobs):
                signs += _flat(only.get("refs") if isinstance(only, dict) else only)
            if not any(isinstance(sign, str) and _MENTION.search(sign) for sign in signs + self._elsewhere):
                message = "your jobs run only in branch pipelines, so beside ours they would no longer block a merge"
                hint = f"add this line to {MAIN}, and let any job that is limited to branches run for merge requests"
                raise Refusal("branch_pipelines", message, f"{hint}: {_WORKFLOW}")


def _admits_merge_requests(rules: list[dict[str, Any]]) -> bool:
    for rule in rules:
        test = rule["if"].strip() if isinstance(rule.get("if"), str) else ""
        if rule.get("when") != "never":
            if not test or _EVERY_MERGE_REQUEST.search(test) or re.search(r"\$CI_MERGE_REQUEST_|SOURCE *=~", test):
                return True
        elif _EVERY_MERGE_REQUEST.fullmatch(test):
            break
    return False


def _rules(section: Any) -> list[dict[str, Any]]:
    rules = _flat(section.get("rules")) if isinstance(section, dict) else []
    return [rule for rule in rules if isinstance(rule, dict)]


def _flat(value: Any) -> list[Any]:
    """GitLab takes one value for a list, and lists within it."""
    items = value if isinstance(value, list) else [value] if value else []
    return [each for item in items for each in (item if isinstance(item, list) else [item])]


def _documents(text: str, path: str) -> Iterator[dict[str, Any]]:
    import yaml

    try:
        # This loader makes nothing but text, lists and mappings, and takes tags such as `!reference`.
        documents = [] if path == OURS else list(yaml.load_all(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        message = f"{path} cannot be read: {' '.join(str(error).split())}"
        raise Refusal("bad_settings", message, "correct it, then try again") from None
    return (document for document in documents if isinstance(document, dict))
