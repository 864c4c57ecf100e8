from tests.sandbox import program


def test_the_shells_complete_commands_and_task_ids(repo):
    task = repo.new("Add greeting")
    bash = 'eval "$(git automaton completion bash)"; COMP_WORDS=(git automaton "$@"); COMP_CWORD=$(($# + 1))'
    for words, expected in ((["adv"], "advance"), (["show", "add-g"], task), (["new", "--qu"], "--quick")):
        assert repo.run(
            "bash", "-c", bash + '; _git_automaton; echo "${COMPREPLY[@]}"', "-", *words
        ).stdout.split() == [expected]
    fish = "git automaton completion fish | source; complete -C 'git automaton show add-g'"
    assert task in repo.run(program("fish"), "-c", fish).stdout
    zsh = 'compdef() :; _describe() print -l $found; eval "$(git automaton completion zsh)"'
    shown = repo.run(program("zsh"), "-fc", zsh + "; words=(automaton show add-g); CURRENT=3; _git-automaton").stdout
    assert shown == f"{task}:Add greeting\n"
