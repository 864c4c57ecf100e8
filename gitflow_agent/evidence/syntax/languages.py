"""The languages that we can parse."""

from __future__ import annotations

from ast_grep_py import SgNode, SgRoot

_LANGUAGES = {
    "python": ("py",),
    "javascript": ("js", "jsx", "mjs", "cjs"),
    "typescript": ("ts", "mts", "cts"),
    "tsx": ("tsx",),
    "go": ("go",),
    "rust": ("rs",),
    "java": ("java",),
    "ruby": ("rb",),
    "csharp": ("cs",),
}
_BY_ENDING = {ending: language for language, endings in _LANGUAGES.items() for ending in endings}
_SIZE_LIMIT = 1024 * 1024


def language_of(path: str) -> str | None:
    return _BY_ENDING.get(path.rpartition(".")[2])


def parse(path: str, content: bytes) -> SgNode | None:
    """None for another language, for what is not UTF-8, and past 1 MiB. Its offsets count characters."""
    language = language_of(path)
    if language is None or len(content) > _SIZE_LIMIT:
        return None
    try:
        return SgRoot(content.decode(), language).root()
    except UnicodeDecodeError:
        return None
