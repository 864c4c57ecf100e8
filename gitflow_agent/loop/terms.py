"""The terms of a loop: from a template or a run's flags, to the event that a person may have to sign."""

from __future__ import annotations

import json
import tomllib
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.signers import Signer
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop.crew import ROLES, layered
from gitflow_agent.loop.run import Caps
from gitflow_agent.rules.errors import Refusal, did_you_mean
from gitflow_agent.rules.events import Event
from gitflow_agent.rules.fields import Fields
from gitflow_agent.rules.loop_rules import MAKING_SOURCES, Loop, find_loop, raised, require_loop
from gitflow_agent.rules.mandate_rules import mandate
from gitflow_agent.rules.policy import Limits, Policy, parse_limits
from gitflow_agent.rules.text import slug
from gitflow_agent.settings import check_one_agent_each
from gitflow_agent.system.durations import parse_duration
from gitflow_agent.system.files import read_if_present, write_atomically
from gitflow_agent.system.templates import locate_template, read_text, search_path

Terms = dict[str, Any]
"""The fields of a `loop` or `mandate` event."""
_TERMS = ("source", "template", "goal", "scope", "workflow", "interval", "limits", "max_cost_usd", "max_tokens")
_TEMPLATE_KEYS = ("description", "roles", *(name for name in _TERMS if name != "template"))
_STANDING_SOURCES = ("backlog", "audit", "checks")


class Template(NamedTuple):
    terms: Terms
    settings: dict[str, str]
    """What it says of the roles."""


def template_names(project: Path | None) -> list[str]:
    return sorted({path.stem for folder in search_path(project) for path in (folder / "loops").glob("*.toml")})


def load_template(name: str, project: Path | None, policy: Policy) -> Template:
    known = template_names(project)
    path = locate_template(f"loops/{name}.toml", project) if name in known else None
    if path is None:
        raise Refusal("unknown_template", f"there is no loop template `{name}`", did_you_mean(name, known))
    try:
        table = Fields(tomllib.loads(read_text(path) or ""), code="bad_template")
        is_own = not (project and path.is_relative_to(project / ".automaton"))
        return Template(
            _template_terms(table, policy) | {"template": name}, _role_settings(table.table("roles"), is_own)
        )
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal("bad_template", f"{path} is not valid TOML: {error}", "correct it and try again") from None
    except Refusal as refusal:
        raise Refusal("bad_template", f"{path}: {refusal.message}", refusal.hint) from None


def terms_of(loop: Loop) -> Terms:
    values: dict[str, Any] = dict(loop)
    return {"loop": loop["name"], **{name: values[name] for name in _TERMS}}


def name_for(source: str, text: str) -> str:
    """The same words give the same loop, so that running a command again goes on where it stopped."""
    return f"{source}-{slug(text)[:30].rstrip('-')}-{sha256(text.encode(errors='replace')).hexdigest()[:6]}"


def raises(limits: Limits, caps: Caps, is_one_task: bool) -> dict[str, Any]:
    """The limits that must go up for `caps` to be reachable."""
    wanted = {
        "iterations": caps.iterations,
        "agent_minutes": caps.agent_seconds and caps.agent_seconds / 60,
        "daily_cost_usd": caps.cost_usd,
        "task_cost_usd": caps.cost_usd if is_one_task else None,
        "task_tokens": caps.tokens if is_one_task else None,
    }
    return {name: value for name, value in wanted.items() if value and value > getattr(limits, name)}


def needs_signature(policy: Policy, terms: Terms) -> bool:
    return terms["source"] in MAKING_SOURCES or bool(raised(policy, policy.limits._replace(**terms["limits"])))


def draft_mandate(ledger: Ledger, terms: Terms) -> Terms:
    """Adds this clone to the workers. Refuses bad terms before anybody is asked to sign them."""
    old = find_loop(ledger.state, terms["loop"])
    workers = list(dict.fromkeys([*(old["workers"] if old else []), ledger.worker.key]))
    fields = terms | {"workers": workers} | ({"previous": old["event"]} if old else {})
    mandate(ledger.state, Event("", "mandate", "", 0, Fields(fields)))
    return fields


def establish(ledger: Ledger, fields: Terms, signer: Signer | None) -> Loop:
    ledger.append("mandate" if signer else "loop", fields, signer)
    return require_loop(ledger.state, fields["loop"])


def keep_choices(repository: Repository, loop: str, *choices: dict[str, Any]) -> None:
    """A loop's agents and commands stay in this clone: no other writer of the ledger may name what runs here."""
    write_atomically(_choices_file(repository, loop), json.dumps(layered(*choices)).encode(), mode=0o600)


def kept_choices(repository: Repository, loop: str | None) -> dict[str, Any] | None:
    with suppress(ValueError, TypeError):
        return dict(json.loads(read_if_present(_choices_file(repository, loop or "")) or b""))
    return None


def _choices_file(repository: Repository, loop: str) -> Path:
    return repository.private_dir / "loop" / "choices" / f"{loop}.json"


def _template_terms(table: Fields, policy: Policy) -> Terms:
    table.only(_TEMPLATE_KEYS)
    if table.line("source") not in _STANDING_SOURCES:
        raise table.wrong("source", f"must be one of: {', '.join(_STANDING_SOURCES)}")
    limits, workflow = parse_limits(table.table("limits"), policy.limits), table.line("workflow", "")
    if "claim_hours" in table.table("limits"):
        raise Refusal("bad_template", "`limits.claim_hours` counts only in the policy", "take it out of the template")
    interval = table.values.get("interval", "1h")
    return {
        "source": table.line("source"),
        "goal": table.text("goal", "") or table.text("description", ""),
        "scope": table.lines("scope"),
        # A policy may have dropped the built-in workflow that a shipped template names.
        "workflow": workflow if workflow != "standard" or workflow in policy.workflows else "",
        "interval": max(1, round(parse_duration(str(interval)))),
        "limits": {name: getattr(limits, name) for name in table.table("limits").values},
        "max_cost_usd": table.number("max_cost_usd", 0),
        "max_tokens": table.integer("max_tokens", 0),
    }


def _role_settings(roles: Fields, is_own: bool) -> dict[str, str]:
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
