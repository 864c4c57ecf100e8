import pkgutil

from gitflow_agent.cli import commands
from gitflow_agent.cli.commands.import_ import FORMAT_NAMES
from gitflow_agent.cli.main import COMMANDS, module_of
from gitflow_agent.importing.formats.registry import FORMATS
from tests.sandbox import Repo


def test_help_works_without_the_man_page(sandbox):
    nowhere = Repo(sandbox, sandbox.home)
    assert nowhere.auto().stdout == nowhere.auto("-h").stdout == nowhere.auto("help").stdout
    assert set(COMMANDS) <= set(nowhere.auto().stdout.split())
    assert nowhere.auto("help", "trust", "add").stdout == nowhere.auto("trust", "add", "-h").stdout


def test_every_file_of_commands_is_in_the_help():
    files = [module.name for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")]
    assert sorted(files) == sorted(map(module_of, COMMANDS))


def test_import_offers_every_format():
    assert set(FORMAT_NAMES) == {each.NAME for each in FORMATS}
