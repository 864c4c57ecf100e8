"""Loop templates: `loops/NAME.toml`, of the project, the home folder or the package."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import NamedTuple

from gitflow_agent.loop.roles import ROLES
from gitflow_agent.loop.terms import Terms
from gitflow_agent.rules.errors import Refusal, did_you_mean
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.policy import Policy, parse_limits
from gitflow_agent.settings import Choices, check_one_agent_each
from gitflow_agent.system.durations import parse_duration
from gitflow_agent.system.templates import locate_template, read_text, search_path

_TEMPLATE_KEYS = (
    *("description", "roles", "source", "goal", "scope", "workflow", "interval"),
    *("limits", "max_cost_usd", "max_tokens"),
)
_STANDING_SOURCES = ("backlog", "audit", "checks")


class LoopTemplate(NamedTuple):
    terms: Terms
    """They name no loop yet."""
    choices: Choices
    """What it says of the roles."""


def template_names(project: Path | None) -> list[str]:
    return sorted({path.stem for folder in search_path(project) for path in (folder / "loops").glob("*.toml")})


def load_template(name: str, project: Path | None, policy: Policy) -> LoopTemplate:
    known = template_names(project)
    path = locate_template(f"loops/{name}.toml", project) if name in known else None
    if path is None:
        raise Refusal("unknown_template", f"there is no loop template `{name}`", did_you_mean(name, known))
    try:
        table = Fields(tomllib.loads(read_text(path) or ""), code="bad_template")
        is_own = not (project and path.is_relative_to(project / ".automaton"))
        return LoopTemplate(_template_terms(name, table, policy), _role_settings(table.table("roles"), is_own))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal("bad_template", f"{path} is not valid TOML: {error}", "correct it and try again") from None
    except Refusal as refusal:
        raise Refusal("bad_template", f"{path}: {refusal.message}", refusal.hint) from None


def _template_terms(name: str, table: Fields, policy: Policy) -> Terms:
    table.only(_TEMPLATE_KEYS)
    if table.line("source") not in _STANDING_SOURCES:
        raise table.wrong("source", f"must be one of: {', '.join(_STANDING_SOURCES)}")
    limits = parse_limits(table.table("limits"), policy.limits)
    workflow = table.line("workflow", "")
    if "claim_hours" in table.table("limits"):
        raise Refusal("bad_template", "`limits.claim_hours` counts only in the policy", "take it out of the template")
    interval = table.values.get("interval", "1h")
    return Terms(
        loop="",
        source=table.line("source"),
        template=name,
        goal=table.text("goal", "") or table.text("description", ""),
        scope=table.lines("scope"),
        # A policy may have dropped the built-in workflow that a shipped template names.
        workflow=workflow if workflow != "standard" or workflow in policy.workflows else "",
        interval=max(1, round(parse_duration(str(interval)))),
        limits={limit: getattr(limits, limit) for limit in table.table("limits").values},
        max_cost_usd=table.number("max_cost_usd", 0),
        max_tokens=table.integer("max_tokens", 0),
    )


def _role_settings(roles: Fields, is_own: bool) -> Choices:
    roles.only(ROLES)
    settings = {}
    for role in roles.values:
        table = roles.table(role)
        table.only(["agent", "command", "model", "prompt"])
        for name in table.values:
            if name != "prompt" and not is_own:
                message = f"`roles.{role}.{name}` is never taken from a work tree"
                raise Refusal("bad_template", message, "move the template to ~/.automaton/loops/")
            settings[f"roles.{role}.{name}"] = table.text(name)
    check_one_agent_each(settings, "it")
    return settings
