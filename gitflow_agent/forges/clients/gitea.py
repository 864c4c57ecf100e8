"""Gitea's API."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, takewhile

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
from gitflow_agent.forges.clients.answers import ForgeAnswer, malformed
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
from gitflow_agent.forges.clients.http import PAGE_LIMIT, TOKEN_VARIABLE, ForgeDeclined, ForgeHttp, Query, too_long
from gitflow_agent.forges.clients.pushes import LOOK_BACK_SECONDS, BranchMove, BranchRecord, branch_record
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.rules.ids import CommitId

_NEEDS = "the scopes write:repository, write:issue and read:user, of an account that may write to the repository"
_ACTIONS_CONTEXT = re.compile(rf"(.* / )?{CHECKS_NAME.pattern}( \(pull_request\))?")
_ENDED_BY_PUSH = "New commits pushed, approval review dismissed automatically"


class GiteaApi:
    def __init__(self, api: str, project: str, token: str) -> None:
        self._http = ForgeHttp(api, token, _NEEDS)
        self._repo = f"repos/{project}"
        self._site = ForgeHttp(api.removesuffix("/api/v1"), "", _NEEDS)
        self._has_token = bool(token)
        self._project = project
        self._answers: dict[int, ForgeAnswer] = {}

    def open_pulls(self) -> list[Pull]:
        found = map(self._read_pull, self._pages(f"{self._repo}/pulls", {"state": "open", "sort": "oldest"}))
        return sorted({pull.number: pull for pull in found}.values())

    def pull(self, number: int) -> Pull:
        return self._read_pull(self._http.get(f"{self._repo}/pulls/{number}"))

    def history(self, pull: Pull) -> PullHistory:
        path = f"{self._repo}/pulls/{pull.number}"
        reviews = list(self._pages(f"{path}/reviews"))
        commits = list(self._pages(f"{path}/commits", {"verification": "false", "files": "false", "stat": "false"}))
        timeline = self._timeline(pull)
        record = self._branch_record(pull, bases_of(commits))
        # Opening and retargeting are noted like pushes too, of a head that somebody else may have brought.
        heads = {push.after for push in record.pushes}
        entries = (_noted_push(each) for each in timeline if each.text("type") == "pull_push")
        noted = [push for push in entries if push.before or push.after not in heads]
        maker = record.sole_pusher(pull.head)
        vouched_for = maker if all(push.login == maker for push in noted) else ""
        moves = [each.time("created_at") for each in timeline if each.text("type") == "change_target_branch"]
        return PullHistory(
            reviews=_read_reviews(reviews, timeline),
            commits=[
                PullCommit(each.commit("sha"), _account(each, "author"), _account(each, "committer"), vouched_for)
                for each in reversed(commits)
            ],
            pushes=record.together_with(noted),
            base_moved=int(max(moves, default=0)),
        )

    def own_comment(self, pull: Pull, marker: str) -> ForgeComment | None:
        # This list has no pages.
        for each in self._http.get(f"{self._repo}/issues/{pull.number}/comments").each():
            if each.text("body", "").startswith(marker) and each.number("user.id", 0) == self._own_id:
                return read_comment(each)
        return None

    def write_comment(self, pull: Pull, body: str, replaced: ForgeComment | None) -> ForgeComment:
        if replaced is None:
            return read_comment(self._http.send("POST", f"{self._repo}/issues/{pull.number}/comments", {"body": body}))
        return read_comment(self._http.send("PATCH", f"{self._repo}/issues/comments/{replaced.id}", {"body": body}))

    def checks_run(self, commit: CommitId, pull: Pull | None) -> ChecksRun | None:
        """Whoever may push can set a status of any name, so only those of Actions and of our own account count."""
        named = [each for each in self._statuses(commit) if _ACTIONS_CONTEXT.fullmatch(each.text("context"))]
        status = next(
            (each for each in named if _is_of_actions(each) or each.number("creator.id") == self._own_id), None
        )
        if status is None:
            return None
        url = status.text("target_url", "")
        log = ""
        of_its_job = [each for each in named if url and each.text("target_url", "") == url] or [status]
        started = of_its_job[-1].time("created_at")
        if _is_of_actions(status):
            try:
                return self._checks_job(commit, pull)
            except ForgeDeclined as declined:
                if not declined.is_hidden:
                    raise
            if page := re.search(r"/actions/runs/\d+/jobs/\d+$", url):
                log = f"{self._project}{page[0]}"
                url = f"{status.text('url').partition('/api/v1/')[0]}/{log}"
        return _checks_run(status.text("context"), status.text("status"), pull, url, log, started)

    def log_of(self, run: ChecksRun) -> str:
        """`run.job` is its id, or else its page, whose log only a public repository shows without a sign-in."""
        if run.job.isdecimal():
            return self._http.end_of_log(f"{self._repo}/actions/jobs/{run.job}/logs")
        return self._site.end_of_log(f"{run.job}/logs") if run.job else ""

    def set_status(self, commit: CommitId, pull: Pull | None, outcome: Outcome, text: str, url: str) -> None:
        wanted = {"description": status_text(text), "target_url": url}
        last = self._gate_status(commit)
        if (
            last
            and last.text("status") == STATUS_STATES[outcome]
            and wanted == {key: last.text(key, "") for key in wanted}
        ):
            return
        status = {"context": GATE_STATUS, "state": STATUS_STATES[outcome], **wanted}
        self._http.send("POST", f"{self._repo}/statuses/{commit}", status)

    def has_pass(self, commit: CommitId, pull: Pull | None) -> bool:
        last = self._gate_status(commit)
        return last is not None and last.text("status") == STATUS_STATES["passed"]

    def keys_of(self, login: str) -> list[str]:
        if self._has_token:
            return [each.text("key") for each in self._pages(f"users/{segment(login)}/keys")]
        # The API wants a token for what the web site tells anybody.
        reply = self._site.reply(f"{segment(login)}.keys")
        if not reply.headers.get("content-type", "").startswith("text/plain"):
            raise EnvironmentFault("forge_token", "Gitea lists keys only after a sign-in", f"set {TOKEN_VARIABLE}")
        return [line for line in reply.body.decode(errors="replace").splitlines() if line and line[0] != "#"]

    @cached_property
    def _own_id(self) -> int:
        return self._http.get("user").number("id")

    @cached_property
    def _page_size(self) -> int:
        """A larger one would be cut without a word."""
        return max(1, min(100, self._http.get("settings/api").number("max_response_items")))

    def _pages(self, path: str, query: Query | None = None, within: str = "") -> Iterator[ForgeAnswer]:
        """By the total. Gitea takes what we may not see out of a page, so a short one need not be the last."""
        for page in range(1, PAGE_LIMIT + 1):
            reply = self._http.reply(path, {**(query or {}), "limit": self._page_size, "page": page})
            answer = reply.json()
            items = answer.each(within)
            yield from items
            total = str(answer.number("total_count")) if within else reply.headers.get("x-total-count", "")
            is_last = page * self._page_size >= int(total) if total.isdecimal() else not items
            if is_last:
                return
        raise too_long(f"the list at {path}", f"{PAGE_LIMIT} pages")

    def _timeline(self, pull: Pull) -> list[ForgeAnswer]:
        """It has no total. Asked for no page, Gitea 1.25 gives all of it, and then the second page has nothing new."""
        path = f"{self._repo}/issues/{pull.number}/timeline"
        entries: dict[int, ForgeAnswer] = {}
        for page in range(1, PAGE_LIMIT + 1):
            answer = self._http.get(path, {"page": page} if page > 1 else None)
            found = {each.number("id"): each for each in answer.each()}
            if found.keys() <= entries.keys():
                return list(entries.values())
            entries |= found
        raise too_long(f"the list at {path}", f"{PAGE_LIMIT} pages")

    def _checks_job(self, commit: CommitId, pull: Pull | None) -> ChecksRun | None:
        """Unlike a status, a run names its workflow's file. Gitea lists runs since 1.25, to the repository's owners."""
        runs = self._pages(f"{self._repo}/actions/runs", {"head_sha": commit, "event": "pull_request"}, "workflow_runs")
        path = f"{CHECKS_FILE}@{pull.head_ref if pull else ''}"
        ours = [each.number("id") for each in runs if each.text("path") == path]
        jobs = self._pages(f"{self._repo}/actions/runs/{max(ours)}/jobs", within="jobs") if ours else ()
        job = next((each for each in jobs if CHECKS_NAME.fullmatch(each.text("name"))), None)
        if job is None:
            return None
        state = job.text("conclusion", "") if job.text("status") == "completed" else "pending"
        return _checks_run(
            job.text("name"), state, pull, job.text("html_url"), str(job.number("id")), job.time("created_at")
        )

    def _gate_status(self, commit: CommitId) -> ForgeAnswer | None:
        return next((each for each in self._statuses(commit) if each.text("context") == GATE_STATUS), None)

    def _statuses(self, commit: CommitId) -> list[ForgeAnswer]:
        """Newest first."""
        found = self._pages(f"{self._repo}/statuses/{commit}", {"sort": "highestindex"})
        return sorted(found, key=lambda each: -each.number("id"))

    def _read_pull(self, answer: ForgeAnswer) -> Pull:
        self._answers[answer.number("number")] = answer
        return read_pull(answer)._replace(author=_account(answer, "user"))

    def _branch_record(self, pull: Pull, bases: set[CommitId]) -> BranchRecord:
        """The timeline gives the first commits to the pull request's author, and a forced push erases earlier ones."""
        if pull.number not in self._answers:
            self.pull(pull.number)
        answer = self._answers[pull.number]
        source = answer.text("head.repo.full_name", "")
        feed = self._pages(f"repos/{source}/activities/feeds") if source else ()
        opened = answer.time("created_at")
        recent = takewhile(lambda each: each.time("created") > opened - LOOK_BACK_SECONDS, feed)
        try:
            return branch_record(_branch_moves(recent, pull.branch), opened, bases)
        except ForgeDeclined as declined:
            if pull.is_fork and declined.is_hidden:
                return BranchRecord([], False)
            raise


def _account(answer: ForgeAnswer, name: str) -> str:
    """Gitea puts an account with a negative id in the place of a deleted one."""
    return "" if answer.number(f"{name}.id", -1) in (-1, 0) else answer.text(f"{name}.login")


def _is_of_actions(status: ForgeAnswer) -> bool:
    return status.number("creator.id", 0) <= 0


def _checks_run(name: str, state: str, pull: Pull | None, url: str, job: str, started: float) -> ChecksRun:
    if state == "pending" or is_for_draft_only(name, pull):
        return ChecksRun("pending", url, "", started)
    return ChecksRun("passed" if state == "success" else "failed", url, job, started, is_report_only(name))


def _inner_json(answer: ForgeAnswer, name: str) -> object:
    try:
        return json.loads(answer.text(name))
    except (ValueError, RecursionError):
        raise malformed("a request for pushes", f"has no valid `{name}`") from None


def _branch_moves(feed: Iterable[ForgeAnswer], branch: str) -> Iterator[BranchMove]:
    """Newest first. A new branch has an entry with no content, and then one for its first push."""
    held: BranchMove | None = None
    # Within a second the feed has no order.
    for time, entries in groupby(feed, lambda each: each.time("created")):
        for each in sorted(entries, key=lambda each: -each.number("id")):
            if (each.text("op_type"), each.text("ref_name", "")) != ("commit_repo", f"refs/heads/{branch}"):
                continue
            if each.text("content", ""):
                if held:
                    yield held
                held = BranchMove(_recorded_push(each), time, False)
            elif held:
                yield BranchMove(held.push._replace(before=None), time, True)
                held = None
    if held:
        yield held


def _recorded_push(activity: ForgeAnswer) -> PullPush:
    content = ForgeAnswer(_inner_json(activity, "content"), "a request for pushes")
    compared = re.search(r"/compare/([0-9a-f]{40,64})\.\.\.", content.text("CompareURL", ""))
    before = CommitId(compared[1]) if compared else None
    return PullPush(_account(activity, "act_user"), before, content.commit_if_any("HeadCommit.Sha1"))


def _noted_push(entry: ForgeAnswer) -> PullPush:
    """A forced push lists the old and the new head, and any other its new commits."""
    content = _inner_json(entry, "body")
    listed = content.get("commit_ids") if isinstance(content, dict) else None
    ends = {"before": listed[0], "after": listed[-1]} if isinstance(listed, list) and listed else {}
    commits = ForgeAnswer(ends, "a request for pushes")
    is_forced = ForgeAnswer(content, "a request for pushes").flag("is_force_push", False)
    before = commits.commit_if_any("before") if is_forced else None
    return PullPush(_account(entry, "user"), before, commits.commit_if_any("after"))


def _read_reviews(answers: list[ForgeAnswer], timeline: list[ForgeAnswer]) -> list[ForgeReview]:
    """A review's own time is when it was begun. The timeline has when it was sent, and why it was dismissed."""
    sent = {each.number("review_id"): each for each in timeline if each.text("type") == "review"}
    ended = {each.number("review_id"): each for each in timeline if each.text("type") == "dismiss_review"}
    given = [each for each in answers if each.text("state", "") in ("APPROVED", "REQUEST_CHANGES")]
    given.sort(key=lambda each: each.number("id"))
    latest = {_account(each, "user"): each for each in given}
    reviews = []
    for each in given:
        number = each.number("id")
        login = _account(each, "user")
        review = ForgeReview(
            id=str(number),
            login=login,
            verdict="approved" if each.text("state") == "APPROVED" else "changes requested",
            head=_reviewed_head(each),
            time=int(sent[number].time("created_at") if number in sent else each.time("submitted_at")),
        )
        # A new review also marks its writer's earlier ones as dismissed, with no entry in the timeline.
        if each.flag("dismissed") and (number in ended or latest[login] is each):
            is_by_push = number in ended and _is_ended_by_push(ended[number])
            review = review._replace(verdict="outdated" if is_by_push else "dismissed")
        if login:
            reviews.append(review)
    return sorted(reviews, key=lambda review: review.time)


def _is_ended_by_push(dismissal: ForgeAnswer) -> bool:
    """Only the words tell, and whoever may push can edit them. `stale` says no more than that the head has moved."""
    is_edited = dismissal.time("updated_at") != dismissal.time("created_at")
    return dismissal.text("body", "").startswith(_ENDED_BY_PUSH) and not is_edited


def _reviewed_head(review: ForgeAnswer) -> CommitId | None:
    """Gitea keeps whatever the reviewer's program sent."""
    is_whole = re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", review.text("commit_id", ""))
    return review.commit_if_any("commit_id") if is_whole else None
