"""GitLab. A project has one pipeline, so our jobs must fit into what it has already."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatch
from typing import Any

from gitflow_agent.forges import job_text
from gitflow_agent.forges.project_files import ProjectFiles
from gitflow_agent.forges.protocol import JobFault, ManualEdit
from gitflow_agent.rules.errors import Refusal

MAIN = ".gitlab-ci.yml"
OURS = ".gitlab/automaton.yml"

NAME = "gitlab"
JOBS: Mapping[str, str] = {OURS: "gitlab-jobs.yml"}
CHECKS_JOB = OURS
STARTERS: Mapping[str, str] = {MAIN: "gitlab-main.yml"}
AT_THE_HOST = (
    "on GitLab, turn on `Pipelines must succeed`, and set the CI/CD configuration file to "
    ".gitlab-ci.yml@GROUP/PROJECT:{trunk}, or a merge request can change these jobs"
)

_MENTION = re.compile(r"merge_?request", re.IGNORECASE)
_EVERY_MERGE_REQUEST = re.compile(r"""\$CI_PIPELINE_SOURCE *== *["']merge_request_event["']|\$CI_MERGE_REQUEST_I?ID""")
_WORKFLOW = (
    'workflow: {rules: [{if: $CI_PIPELINE_SOURCE == "merge_request_event"}, '
    '{if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push", when: never}, {when: always}]}'
)


def job_settings(files: ProjectFiles) -> dict[str, str]:
    pipeline = _pipeline_of(files)
    pipeline.check_runs_for_merge_requests()
    preferred = (job_text.setting(files.read(OURS), "stage"), "test", pipeline.stages[-1])
    return {"stage": next(stage for stage in preferred if stage in pipeline.stages)}


def manual_edits(files: ProjectFiles) -> list[ManualEdit]:
    if _pipeline_of(files).includes_ours:
        return []
    return [ManualEdit(MAIN, f"in your {MAIN}, add `- local: {OURS}` to `include:`")]


def job_fault(files: ProjectFiles, path: str) -> JobFault | None:
    try:
        pipeline = _pipeline_of(files)
        pipeline.check_runs_for_merge_requests()
    except Refusal as refusal:
        return JobFault(refusal.message, refusal.hint)
    if not pipeline.includes_ours:
        return JobFault(f"{MAIN} does not include {files.describe(path)}", f"add `- local: {path}` to `include:`")
    if job_text.setting(files.read(path), "stage") not in pipeline.stages:
        return JobFault(f"{files.describe(path)} names a stage that your pipeline lacks")
    return None


class GitLabPipeline:
    """The project's own. Only local includes can be read."""

    def __init__(self, read: Callable[[str], str], paths: list[str]) -> None:
        """`paths` are those that an include may name."""
        self._settings: dict[str, Any] = {}
        self._unread_includes: list[str] = []
        files = [MAIN]
        for path in files:
            for document in _documents(read(path), path):
                self._settings = document | self._settings
                for name in map(_included_name, _flat(document.get("include"))):
                    found = [each for each in dict.fromkeys([OURS, *paths]) if fnmatch(each, name)]
                    files += [each for each in found if each not in files]
                    if not found:
                        self._unread_includes.append(name)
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
        elif self._unread_includes or any(job.keys() & {"script", "run", "trigger", "extends"} for job in jobs):
            signs = [rule.get("if") for job in jobs for rule in _rules(job) if rule.get("when") != "never"]
            for only in (job.get("only") for job in jobs):
                signs += _flat(only.get("refs") if isinstance(only, dict) else only)
            if not any(isinstance(sign, str) and _MENTION.search(sign) for sign in signs + self._unread_includes):
                message = "your jobs run only in branch pipelines, so beside ours they would no longer block a merge"
                hint = f"add this line to {MAIN}, and let any job that is limited to branches run for merge requests"
                raise Refusal("branch_pipelines", message, f"{hint}: {_WORKFLOW}")


def _pipeline_of(files: ProjectFiles) -> GitLabPipeline:
    return GitLabPipeline(files.read, [path for path in files.paths() if path.endswith((".yml", ".yaml"))])


def _included_name(include: object) -> str:
    if isinstance(include, dict):
        include = include.get("local") or include.get("template")
    return include.removeprefix("/") if isinstance(include, str) else ""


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
    if not value:
        return []
    items = value if isinstance(value, list) else [value]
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
