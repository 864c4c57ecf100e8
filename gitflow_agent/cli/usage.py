"""What click lets pass and no command could honour: two values for one option, and an empty one."""

from __future__ import annotations

from copy import copy

import click

_MAY_BE_EMPTY = ("text", "reason", "actor", "notify")
"""Empty, these mean none."""


def check_words(command: click.Command, words: list[str], parent: click.Context) -> None:
    """A script's unset variable must not quietly become the default, nor the last of two values win."""
    context = click.Context(command, parent, command.name, **command.context_settings)
    if isinstance(command, click.Group):
        if words and (inner := command.get_command(context, words[0])):
            check_words(inner, words[1:], context)
        return
    collecting = copy(command)
    collecting.params = [_collecting(each) for each in command.params]
    given = collecting.make_parser(context).parse_args(list(words))[0]
    for parameter in command.params:
        value = given.get(parameter.name or "")
        values = list(value) if isinstance(value, list | tuple) else [value]
        if isinstance(parameter, click.Option) and not parameter.multiple and len(set(values)) > 1:
            names = " and ".join(parameter.opts[:1] + parameter.secondary_opts)
            problem = "contradict each other" if parameter.secondary_opts else "takes one value, and was given several"
            raise click.UsageError(f"{names} {problem}", context)
        if any(isinstance(each, str) and not each.strip() for each in values) and _needs_words(parameter):
            name = parameter.opts[0] if isinstance(parameter, click.Option) else parameter.human_readable_name
            raise click.UsageError(f"{name.strip('[].')} is empty", context)


def _collecting(parameter: click.Parameter) -> click.Parameter:
    if isinstance(parameter, click.Option):
        parameter = copy(parameter)
        parameter.multiple = True
    return parameter


def _needs_words(parameter: click.Parameter) -> bool:
    """Required text and the names of tasks are refused where they are read, in better words. Git calls `hook`."""
    if isinstance(parameter.type, click.Path):
        return True
    is_judged_later = parameter.required or "TASK" in (parameter.metavar or "") or parameter.name == "arguments"
    return not is_judged_later and parameter.name not in _MAY_BE_EMPTY
