"""The comments in a Markdown document."""


def without_comments(text: str) -> str:
    """Drops HTML comments, which templates use for guidance. Those in code stay, as do the line numbers."""
    if "<!--" not in text:
        return text
    from gitflow_agent.rules.reading.markdown import scan_leniently

    lines, _ = scan_leniently(text)
    return "\n".join(line.text for line in lines)
