"""The command line: the commands are in `commands/`, and what several of them share is beside it."""
