"""Which forge a repository is on, where its API is, and what the project is called there."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from gitflow_agent.forges.api import ForgeApi
from gitflow_agent.forges.clients.gitea import GiteaApi
from gitflow_agent.forges.clients.github import GitHubApi
from gitflow_agent.forges.clients.gitlab import GitLabApi
from gitflow_agent.forges.clients.http import TOKEN_VARIABLE
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.errors import EnvironmentFault, did_you_mean

CLIENTS: Mapping[str, Callable[[str, str, str], ForgeApi]] = {
    "github": GitHubApi,
    "gitlab": GitLabApi,
    "gitea": GiteaApi,
}
_API_PATHS = {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1"}
_PUBLIC_HOSTS = {"github.com": "github", "gitlab.com": "gitlab", "gitea.com": "gitea", "codeberg.org": "gitea"}
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_NAME = r"(?!\.\.?(/|$))[\w.+-]+"


class ForgePlace(NamedTuple):
    """Any part may be empty while it is not known."""

    forge: str = ""
    api: str = ""
    project: str = ""


def connect_to_forge(repository: Repository, forge: str | None, api: str | None, project: str | None) -> ForgeApi:
    """It makes no request."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    given = ForgePlace(forge or "", api or "", project or "")
    place = locate_forge(given, os.environ, _remote_url(repository))
    return CLIENTS[place.forge](place.api, place.project, token)


def locate_forge(given: ForgePlace, variables: Mapping[str, str], remote: str) -> ForgePlace:
    """What is not given comes from the CI's variables, or else from the remote's URL."""
    if given.forge and given.forge not in _API_PATHS:
        message = f"there is no forge `{given.forge}`"
        raise EnvironmentFault("unknown_forge", message, did_you_mean(given.forge, list(_API_PATHS)))
    job = _place_of_job(variables)
    site, path = _split_remote(remote)
    forge = given.forge or _forge_of_api(given.api) or job.forge or _forge_of_site(site)
    if not forge:
        raise _unknown("which forge this repository is on", "--forge github, --forge gitlab or --forge gitea")
    if job.forge != forge:
        job = ForgePlace()
    if forge != "gitlab":
        # What comes before the owner is the folder that the forge is served from.
        *folders, owner, name = ["", "", *path.split("/")]
        site += "".join(f"/{folder}" for folder in folders if folder and site)
        path = f"{owner}/{name}"
    api = given.api or job.api or _api_of_site(forge, site)
    if not api:
        raise _unknown("where the forge's API is", "--api URL")
    project = given.project or job.project or path.removeprefix(_folder_of_api(api))
    if not re.fullmatch(f"{_NAME}(/{_NAME}){'+' if forge == 'gitlab' else ''}", project, re.ASCII):
        raise _unknown("what the project is called on the forge", "--project OWNER/NAME")
    return ForgePlace(forge, api.rstrip("/"), project)


def _unknown(what: str, option: str) -> EnvironmentFault:
    return EnvironmentFault("unknown_forge", f"it is not clear {what}", f"give {option}")


def _remote_url(repository: Repository) -> str:
    config = repository.config
    remotes = repository.configured_remotes()
    chosen = config.get("automaton.remote") or (remotes[0] if len(remotes) == 1 else "origin")
    return config.get(f"remote.{chosen}.url", "")


def _place_of_job(variables: Mapping[str, str]) -> ForgePlace:
    """Gitea's runner sets GitHub's variables too."""
    if variables.get("GITLAB_CI"):
        return ForgePlace("gitlab", variables.get("CI_API_V4_URL", ""), variables.get("CI_PROJECT_PATH", ""))
    if not (variables.get("GITEA_ACTIONS") or variables.get("GITHUB_ACTIONS")):
        return ForgePlace()
    forge = "gitea" if variables.get("GITEA_ACTIONS") else "github"
    api = variables.get("GITHUB_API_URL") or _api_of_site(forge, variables.get("GITHUB_SERVER_URL", "").rstrip("/"))
    return ForgePlace(forge, api, variables.get("GITHUB_REPOSITORY", ""))


def _split_remote(remote: str) -> tuple[str, str]:
    """The web site, without any password, and the path there. Both are empty for a folder."""
    if "://" not in remote and (short := re.fullmatch(r"([^/:]{2,}):(.*)", remote)):
        remote = f"ssh://{short[1]}/{short[2]}"
    try:
        url = urlsplit(remote)
    except ValueError:
        return "", ""
    if not url.hostname:
        return "", ""
    path = url.path.strip("/").removesuffix(".git")
    if url.scheme in ("http", "https"):
        return f"{url.scheme}://{url.netloc.rpartition('@')[2].lower()}", path
    return f"https://{_SSH_HOSTS.get(url.hostname, url.hostname)}", path


def _forge_of_site(site: str) -> str:
    host = site.partition("://")[2]
    named = host.partition(".")[0]
    return _PUBLIC_HOSTS.get(host) or ("github" if host.endswith(".ghe.com") else named if named in _API_PATHS else "")


def _forge_of_api(api: str) -> str:
    api = api.rstrip("/")
    if re.fullmatch(r"https://api\.(github|[\w-]+\.ghe)\.com", api):
        return "github"
    return next((forge for forge, path in _API_PATHS.items() if api.endswith(path)), "")


def _api_of_site(forge: str, site: str) -> str:
    host = site.partition("://")[2]
    if forge == "github" and (host == "github.com" or host.endswith(".ghe.com")):
        return f"https://api.{host}"
    return site and site + _API_PATHS[forge]


def _folder_of_api(api: str) -> str:
    """Where a GitLab is served from, as the start of a remote's path."""
    found = re.fullmatch(r"\w+://[^/]+/(.+/)api/v4/?", api)
    return found[1] if found else ""
