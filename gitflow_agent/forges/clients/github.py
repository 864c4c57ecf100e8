"""GitHub's API."""

from __future__ import annotations

import re
from functools import cached_property

from gitflow_agent.forges.api import (
    GATE_STATUS,
    ChecksRun,
    ForgeComment,
    ForgeReview,
    Outcome,
    Pull,
    PullCommit,
    PullHistory,
    PullPush,
)
from gitflow_agent.forges.clients.answers import ForgeAnswer
from gitflow_agent.forges.clients.common import (
    CHECKS_FILE,
    CHECKS_NAME,
    STATUS_STATES,
    bases_of,
    is_for_draft_only,
    is_report_only,
    read_comment,
    read_pull,
    segment,
    status_text,
)
from gitflow_agent.forges.clients.http import ForgeDeclined, ForgeHttp, Query, too_long
from gitflow_agent.forges.clients.pushes import BranchMove, BranchRecord, branch_record
from gitflow_agent.rules.ids import CommitId

_NEEDS = "the permissions contents: read, actions: read, pull-requests: write and statuses: write"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_LISTED_COMMITS = 250
_BASE_MOVES = ("base_ref_changed", "automatic_base_change_succeeded", "base_ref_force_pushed")
_RUN_NAME = re.compile(r"Checks of pull request (\d+)")
_ITSELF = "web-flow"
_DELETED = "ghost"


class GitHubApi:
    def __init__(self, api: str, project: str, token: str) -> None:
        self._http = ForgeHttp(api, token, _NEEDS, _HEADERS)
        self._graph = ForgeHttp(api.removesuffix("/v3"), token, _NEEDS)
        self._repo = f"repos/{project}"
        self._answers: dict[int, ForgeAnswer] = {}

    def open_pulls(self) -> list[Pull]:
        found = map(self._read_pull, self._http.pages(f"{self._repo}/pulls", {"state": "open", "direction": "asc"}))
        return sorted({pull.number: pull for pull in found}.values())

    def pull(self, number: int) -> Pull:
        return self._read_pull(self._http.get(f"{self._repo}/pulls/{number}"))

    def history(self, pull: Pull) -> PullHistory:
        reviews = list(self._http.pages(f"{self._repo}/pulls/{pull.number}/reviews"))
        events = list(self._http.pages(f"{self._repo}/issues/{pull.number}/events"))
        commits = self._commits(pull)
        forced = [
            PullPush(_account(each, "actor"), None, each.commit_if_any("commit_id"))
            for each in events
            if each.text("event") == "head_ref_force_pushed"
        ]
        moves = [each.time("created_at") for each in events if each.text("event") in _BASE_MOVES]
        return PullHistory(
            reviews=_read_reviews(reviews, events),
            commits=list(map(_read_commit, commits)),
            pushes=self._branch_record(pull, bases_of(commits)).together_with(forced),
            base_moved=int(max(moves, default=0)),
        )

    def own_comment(self, pull: Pull, marker: str) -> ForgeComment | None:
        for each in self._http.pages(f"{self._repo}/issues/{pull.number}/comments"):
            if each.text("body", "").startswith(marker) and each.text("user.login", "") == self._own_login:
                return read_comment(each)
        return None

    def write_comment(self, pull: Pull, body: str, replaced: ForgeComment | None) -> ForgeComment:
        if replaced is None:
            return read_comment(self._http.send("POST", f"{self._repo}/issues/{pull.number}/comments", {"body": body}))
        return read_comment(self._http.send("PATCH", f"{self._repo}/issues/comments/{replaced.id}", {"body": body}))

    def checks_run(self, commit: CommitId, pull: Pull | None) -> ChecksRun | None:
        """By its workflow's file, since any other workflow can have a job of the same name."""
        runs = self._runs({"head_sha": commit, "event": "pull_request" if pull else "merge_group"}, pull)
        started = [each for each in runs if each.text("conclusion", "") != "skipped"]
        if not started:
            return None
        run = started[-1]
        asked = run.time("created_at")
        jobs = self._http.pages(f"{self._repo}/actions/runs/{run.number('id')}/jobs", {"filter": "latest"}, "jobs")
        job = next((each for each in jobs if CHECKS_NAME.fullmatch(each.text("name"))), None)
        if job is None:
            # A first-time contributor's run waits for a maintainer.
            may_come = run.text("status", "") != "completed" or run.text("conclusion", "") == "action_required"
            return ChecksRun("pending" if may_come else "failed", run.text("html_url"), "", asked)
        url = job.text("html_url", run.text("html_url"))
        if job.text("status") != "completed" or is_for_draft_only(job.text("name"), pull):
            return ChecksRun("pending", url, "", asked)
        outcome: Outcome = "passed" if job.text("conclusion", "") == "success" else "failed"
        return ChecksRun(outcome, url, str(job.number("id")), asked, is_report_only(job.text("name")))

    def log_of(self, run: ChecksRun) -> str:
        return self._http.end_of_log(f"{self._repo}/actions/jobs/{run.job}/logs") if run.job else ""

    def set_status(self, commit: CommitId, pull: Pull | None, outcome: Outcome, text: str, url: str) -> None:
        wanted = {"state": STATUS_STATES[outcome], "description": status_text(text), "target_url": url}
        last = self._gate_status(commit)
        if last is None or wanted != {key: last.text(key, "") for key in wanted}:
            status = {**wanted, "context": GATE_STATUS, "target_url": url or None}
            self._http.send("POST", f"{self._repo}/statuses/{commit}", status)

    def has_pass(self, commit: CommitId, pull: Pull | None) -> bool:
        last = self._gate_status(commit)
        return last is not None and last.text("state") == STATUS_STATES["passed"]

    def keys_of(self, login: str) -> list[str]:
        return [each.text("key") for each in self._http.pages(f"users/{segment(login)}/keys")]

    @cached_property
    def _own_login(self) -> str:
        """The token of a job or an app may not ask `/user`, but any token may ask this."""
        return self._graph.send("POST", "graphql", {"query": "{ viewer { login } }"}).text("data.viewer.login")

    def _gate_status(self, commit: CommitId) -> ForgeAnswer | None:
        newest_first = self._http.pages(f"{self._repo}/commits/{commit}/statuses")
        return next((each for each in newest_first if each.text("context") == GATE_STATUS), None)

    def _answer(self, pull: Pull) -> ForgeAnswer:
        if pull.number not in self._answers:
            self.pull(pull.number)
        return self._answers[pull.number]

    def _read_pull(self, answer: ForgeAnswer) -> Pull:
        self._answers[answer.number("number")] = answer
        return read_pull(answer)._replace(author=_account(answer, "user"))

    def _commits(self, pull: Pull) -> list[ForgeAnswer]:
        """The pull request's own list stops without a word."""
        commits = list(self._http.pages(f"{self._repo}/pulls/{pull.number}/commits"))
        if len(commits) < _LISTED_COMMITS:
            return commits
        path = f"{self._repo}/compare/{self._answer(pull).commit('base.sha')}...{pull.head}"
        commits = list(self._http.pages(path, within="commits"))
        if len(commits) != self._http.get(path, {"per_page": 1}).number("total_commits"):
            raise too_long(f"the commits of {pull.url}", f"{len(commits):,}")
        return commits

    def _branch_record(self, pull: Pull, bases: set[CommitId]) -> BranchRecord:
        answer = self._answer(pull)
        if source := answer.text("head.repo.full_name", ""):
            activity = self._http.pages(f"repos/{source}/activity", {"ref": f"refs/heads/{pull.branch}"})
            moves = (_branch_move(each) for each in activity if each.text("activity_type") != "branch_deletion")
            try:
                return branch_record(moves, answer.time("created_at"), bases)
            except ForgeDeclined as declined:
                if not (pull.is_fork and declined.is_hidden):
                    raise
        # A private fork's activity is hidden, but whoever pushed there has started the first run for that head.
        runs = self._runs({"branch": pull.branch, "event": "pull_request"}, pull)
        starters: dict[CommitId, str] = {}
        for run in runs:
            starters.setdefault(run.commit("head_sha"), _account(run, "actor"))
        return BranchRecord([PullPush(login, None, head) for head, login in starters.items()], False)

    def _runs(self, query: Query, pull: Pull | None) -> list[ForgeAnswer]:
        """Of our checks, oldest first. Each is given as its latest attempt."""
        try:
            runs = list(self._http.pages(f"{self._repo}/actions/workflows/{CHECKS_FILE}/runs", query, "workflow_runs"))
        except ForgeDeclined as declined:
            if declined.status == 404:
                return []
            raise
        own = (each for each in runs if pull is None or self._is_run_of(each, pull))
        return sorted(own, key=lambda each: each.number("id"))

    def _is_run_of(self, run: ForgeAnswer, pull: Pull) -> bool:
        """Another can have the same head. GitHub lists every open one with that head, so only the run's name tells."""
        source = (self._answer(pull).number("head.repo.id", 0), pull.branch)
        named = [each.number("number") for each in run.each("pull_requests")] if run.has("pull_requests") else []
        is_another = pull.state == "open" and not pull.is_fork and bool(named) and pull.number not in named
        if run_name := _RUN_NAME.fullmatch(run.text("display_title", "")):
            is_another = run_name[1] != str(pull.number)
        return (run.number("head_repository.id", 0), run.text("head_branch", "")) == source and not is_another


def _account(answer: ForgeAnswer, name: str) -> str:
    login = answer.text(f"{name}.login", "")
    return "" if login == _DELETED else login


def _branch_move(activity: ForgeAnswer) -> BranchMove:
    push = PullPush(_account(activity, "actor"), activity.commit_if_any("before"), activity.commit_if_any("after"))
    return BranchMove(push, activity.time("timestamp"), activity.text("activity_type") == "branch_creation")


def _read_commit(answer: ForgeAnswer) -> PullCommit:
    """A signature proves the committer, so that must be the author too, or GitHub itself."""
    author = _account(answer, "author")
    committer = _account(answer, "committer")
    is_proven = answer.flag("commit.verification.verified", False) and committer in (author, _ITSELF)
    return PullCommit(
        answer.commit("sha"), author, "" if committer == _ITSELF else committer, author if is_proven else ""
    )


def _read_reviews(answers: list[ForgeAnswer], events: list[ForgeAnswer]) -> list[ForgeReview]:
    """A dismissal that names a commit was caused by the push of it."""
    ended_by_push = {
        each.number("dismissed_review.review_id")
        for each in events
        if each.text("event") == "review_dismissed" and each.text("dismissed_review.dismissal_commit_id", "")
    }
    reviews = []
    for each in answers:
        state = each.text("state")
        login = _account(each, "user")
        number = each.number("id")
        if not login or state not in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED"):
            continue
        review = ForgeReview(
            str(number), login, "approved", each.commit_if_any("commit_id"), int(each.time("submitted_at"))
        )
        if state == "DISMISSED":
            review = review._replace(verdict="outdated" if number in ended_by_push else "dismissed")
        elif state == "CHANGES_REQUESTED":
            review = review._replace(verdict="changes requested")
        reviews.append(review)
    return sorted(reviews, key=lambda review: review.time)
