"""Where the built-in agent's requests go, and what a local server says about its model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from gitflow_agent.rules.errors import Refusal
from gitflow_agent.settings import Settings

_OPENAI = "https://api.openai.com/v1"
_ASKING_SECONDS = 2
_LOADING_SECONDS = 120


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str
    key: str = field(repr=False)

    @property
    def is_default(self) -> bool:
        return self.url == _OPENAI

    @property
    def shown(self) -> str:
        """Without any password in it."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ip_address(host).is_loopback or ip_address(host).is_unspecified
        except ValueError:
            return host == "localhost"


class Served(NamedTuple):
    """What the server did not say is None."""

    kind: str = ""
    """llama.cpp, Ollama, vLLM, or empty."""
    model: str | None = None
    window: int | None = None
    has_tools: bool | None = None
    parameters: int | None = None
    weight_bytes: int | None = None


def find_endpoint(settings: Settings, env: Mapping[str, str]) -> Endpoint:
    """From the user's own config or environment. A key goes only to the address that it was set beside."""
    own = settings.models.endpoint.strip()
    url = (own or env.get("OPENAI_BASE_URL", "").strip() or _OPENAI).rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        is_sound = False
    if not is_sound:
        where = "`models.endpoint`" if own else "OPENAI_BASE_URL"
        raise Refusal(
            "bad_setting", f"{where} is not an http or https address", "write it like http://127.0.0.1:8080/v1"
        )
    url += "" if parts.path else "/v1"
    variable = settings.models.key_variable.strip() or ("" if own and url != _OPENAI else "OPENAI_API_KEY")
    key = env.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Refusal("bad_key", f"{variable} holds characters that no key has", "copy the key again")
    return Endpoint(url, variable, key)


def list_models(endpoint: Endpoint) -> list[dict[str, Any]] | None:
    """None if the server does not say. OpenAI's own is never asked: its list tells nothing of use."""
    listed = None if endpoint.is_default else _ask(endpoint, f"{endpoint.url}/models")
    return None if listed is None else [each for each in _entries(listed, "data") if isinstance(each.get("id"), str)]


def describe(endpoint: Endpoint, listed: list[dict[str, Any]], model: str | None, load: bool) -> Served:
    """`load` has Ollama load the model, since only then does it tell the window."""
    entry = next((each for each in listed if each["id"] in (model, f"{model}:latest")), None)
    owners = {str(each.get("owned_by")) for each in listed}
    root = endpoint.url.removesuffix("/v1")
    if "llamacpp" in owners:
        # With one model loaded, it answers to any name.
        entry = entry or (listed[0] if len(listed) == 1 else None)
        meta, properties = _table(entry, "meta"), _ask(endpoint, f"{root}/props")
        window = _count(meta.get("n_ctx")) or _count(_table(properties, "default_generation_settings").get("n_ctx"))
        has_tools = _table(properties, "chat_template_caps").get("supports_tools")
        return Served("llama.cpp", model, window, has_tools, _count(meta.get("n_params")), _count(meta.get("size")))
    if "vllm" in owners:
        # An adapter has the window of the model that it adapts.
        base = next((each for each in listed if entry and each["id"] == entry.get("parent")), entry or {})
        return Served("vLLM", model, _count(base.get("max_model_len")))
    if model and (endpoint.is_loopback or "library" in owners):
        return _describe_ollama(endpoint, root, model, load)
    return Served(model=model)


def _describe_ollama(endpoint: Endpoint, root: str, model: str, load: bool) -> Served:
    running = _ask(endpoint, f"{root}/api/ps")
    if running is None or "models" not in running:
        return Served(model=model)
    entry = next((each for each in _entries(running, "models") if each.get("name") in (model, f"{model}:latest")), None)
    if entry is None and load:
        _ask(endpoint, f"{root}/api/generate", {"model": model})
        return _describe_ollama(endpoint, root, model, load=False)
    return Served("Ollama", model, _count((entry or {}).get("context_length")))


def _ask(endpoint: Endpoint, url: str, body: dict[str, str] | None = None) -> dict[str, Any] | None:
    import httpx2

    try:
        response = httpx2.request(
            "POST" if body else "GET",
            url,
            json=body,
            headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
            timeout=_LOADING_SECONDS if body else _ASKING_SECONDS,
            # A proxy cannot reach this machine's loopback.
            trust_env=not endpoint.is_loopback,
        )
        answer = response.json() if response.is_success else None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, RecursionError):
        return None
    return answer if isinstance(answer, dict) else None


def _entries(answer: dict[str, Any], name: str) -> list[dict[str, Any]]:
    found = answer.get(name)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _table(answer: dict[str, Any] | None, name: str) -> dict[str, Any]:
    found = (answer or {}).get(name)
    return found if isinstance(found, dict) else {}


def _count(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None
