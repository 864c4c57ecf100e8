"""Where the built-in agent's requests go, and what a local server says about its model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any, Literal, NamedTuple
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
    """A number that the server did not tell is None."""

    kind: Literal["llama.cpp", "Ollama", "vLLM", ""] = ""
    model: str | None = None
    window: int | None = None
    lacks_tool_calls: bool = False
    """Only where the server says so."""
    parameters: int | None = None
    weight_bytes: int | None = None


class ListedModel(NamedTuple):
    """An entry in a server's list of its models."""

    id: str
    owner: str
    parent: str | None
    """The id of the model that it adapts, in vLLM."""
    vllm_window: int | None
    llama_window: int | None
    parameters: int | None
    weight_bytes: int | None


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
    if not parts.path:
        url += "/v1"
    variable = settings.models.key_variable.strip()
    if not variable and (not own or url == _OPENAI):
        variable = "OPENAI_API_KEY"
    key = env.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Refusal("bad_key", f"{variable} holds characters that no key has", "copy the key again")
    return Endpoint(url, variable, key)


def list_models(endpoint: Endpoint) -> list[ListedModel] | None:
    """None if the server does not say. OpenAI's own is never asked: its list tells nothing of use."""
    if endpoint.is_default or (answer := _ask(endpoint, f"{endpoint.url}/models")) is None:
        return None
    return [_listed_model(entry) for entry in _entries(answer, "data") if isinstance(entry.get("id"), str)]


def describe(endpoint: Endpoint, listed: list[ListedModel], model: str | None, load: bool) -> Served:
    """`load` has Ollama load the model, since only then does it tell the window."""
    entry = next((each for each in listed if each.id in (model, f"{model}:latest")), None)
    owners = {each.owner for each in listed}
    root = endpoint.url.removesuffix("/v1")
    if "llamacpp" in owners:
        # With one model loaded, it answers to any name.
        return _describe_llama_cpp(endpoint, root, model, listed[0] if len(listed) == 1 else entry)
    if "vllm" in owners:
        # An adapter has the window of the model that it adapts.
        base = next((each for each in listed if entry and each.id == entry.parent), entry)
        return Served("vLLM", model, base.vllm_window if base else None)
    if model and (endpoint.is_loopback or "library" in owners):
        return _describe_ollama(endpoint, root, model, load)
    return Served(model=model)


def _listed_model(entry: dict[str, Any]) -> ListedModel:
    meta = _table(entry, "meta")
    parent = entry.get("parent")
    return ListedModel(
        id=entry["id"],
        owner=str(entry.get("owned_by")),
        parent=parent if isinstance(parent, str) else None,
        vllm_window=_count(entry.get("max_model_len")),
        llama_window=_count(meta.get("n_ctx")),
        parameters=_count(meta.get("n_params")),
        weight_bytes=_count(meta.get("size")),
    )


def _describe_llama_cpp(endpoint: Endpoint, root: str, model: str | None, entry: ListedModel | None) -> Served:
    properties = _ask(endpoint, f"{root}/props")
    window = _count(_table(properties, "default_generation_settings").get("n_ctx"))
    lacks_tool_calls = _table(properties, "chat_template_caps").get("supports_tools") is False
    if entry is None:
        return Served("llama.cpp", model, window, lacks_tool_calls)
    return Served(
        "llama.cpp", model, entry.llama_window or window, lacks_tool_calls, entry.parameters, entry.weight_bytes
    )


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
