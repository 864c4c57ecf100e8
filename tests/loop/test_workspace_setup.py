"""With no flag, an agent's work tree has what the user's checkout needs to build."""

import os
import sys

from tests.install.hook_kit import write_hook
from tests.loop.agents import Script, approved
from tests.sandbox import program

MANIFEST = '[tool.hatch.build.hooks.vcs]\nversion-file = "src/pack/_version.py"\n'
CHECK = "python -c 'import pack._version' && test -f package-lock.json -a -f library/README.md && grep plain a.locked"
# As git-crypt does, it looks for its key in the git directory of the work tree that it runs in.
CIPHER = 'test -f "$(git rev-parse --git-dir)/git-crypt/keys/default" && exec tr a-z n-za-m'


def test_generated_files_submodules_keys_and_an_editable_install(sandbox):
    program("bwrap")
    repo = sandbox.repo()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", sandbox.repo("library"), "library")
    write_hook(sandbox.folder / "cipher", CIPHER)
    repo.write({".git/git-crypt/keys/default": ""})
    for key, value in {"clean": sandbox.folder / "cipher", "smudge": sandbox.folder / "cipher", "required": 1}.items():
        repo.git("config", f"filter.crypt.{key}", value)
    files = {"pyproject.toml": MANIFEST, "package.json": "{}", "src/pack/__init__.py": "", "a.locked": "plain\n"}
    repo.commit(
        {**files, ".gitattributes": "*.locked filter=crypt\n", ".gitignore": "_version.py\n*-lock.json\n.venv\n"}
    )
    repo.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    packages = next(repo.path.glob(".venv/lib/*/site-packages"))
    repo.write({"src/pack/_version.py": "", "package-lock.json": "{}", packages / "pack.pth": f"{repo.path}/src\n"})
    sandbox.setenv(VIRTUAL_ENV=repo.path / ".venv", PATH=f"{repo.path}/.venv/bin:{os.environ['PATH']}")
    repo.init("--check", CHECK)
    work = f"{CHECK} && echo plain > b.locked && git add b.locked && echo 'MADE = 1' > src/pack/__init__.py"
    agent = Script(sandbox, implement=f"{work}; python -c 'from pack import MADE' || rm b.locked")
    result = agent.run(repo, approved(repo))
    assert result["outcome"] == "complete"
    assert repo.git("diff", "--name-only", "main", result["branch"]) == "b.locked\nsrc/pack/__init__.py"
    assert repo.git("cat-file", "blob", f"{result['branch']}:b.locked") == "cynva"
