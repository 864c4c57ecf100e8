"""What this run is asked for, and where its results go."""

import json
import os
import selectors
import subprocess

FOLDER = os.path.dirname(os.path.abspath(__file__))
SCRATCH = os.path.dirname(FOLDER)
RESULTS = os.path.join(FOLDER, "results")
_LONGEST_LINE = 65536

with open(os.path.join(FOLDER, "request.json")) as _file:
    _request = json.load(_file)
ROOT = _request["root"]
LISTING = _request["listing"]
NARROWED = _request["only"] is not None
CHOSEN = set(_request["only"] or ())


def from_root(path):
    return os.path.relpath(os.path.realpath(path), ROOT)


def is_chosen(test):
    """Choosing a crate, as one that did not build, chooses all its tests."""
    return not NARROWED or test in CHOSEN or test.partition("::")[0] in CHOSEN


def has_chosen(crate):
    return not NARROWED or any(test.partition("::")[0] == crate for test in CHOSEN)


def has_chosen_doctests():
    return not NARROWED or any(" - " in test for test in CHOSEN)


def write(**record):
    with open(RESULTS, "a") as file:
        file.write(json.dumps(record) + "\n")


def follow(command, on_output, on_log=None, **options):
    """Runs it, passes its output on, and shows it to `on_output` in whole lines. `{log}` is a path to `on_log`."""
    log, log_end = os.pipe()
    words = [word.replace("{log}", f"/dev/fd/{log_end}") if word.endswith("{log}") else word for word in command]
    # Two streams that end up in one must keep their order.
    errors = subprocess.STDOUT if os.path.sameopenfile(1, 2) else subprocess.PIPE
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, pass_fds=[log_end], **options)
    os.close(log_end)
    streams = selectors.DefaultSelector()
    streams.register(process.stdout, selectors.EVENT_READ, _Stream(on_output, 1))
    if process.stderr:
        streams.register(process.stderr, selectors.EVENT_READ, _Stream(on_output, 2))
    streams.register(log, selectors.EVENT_READ, _Stream(on_log, None))
    # A server that a test left running holds the pipes open, and may go on writing.
    last_reads = 64
    while streams.get_map() and last_reads:
        has_ended = process.poll() is not None
        ready = streams.select(0 if has_ended else 0.1)
        if has_ended:
            last_reads = last_reads - 1 if ready else 0
        for key, _ in ready:
            if chunk := os.read(key.fd, 1 << 20):
                key.data.add(chunk)
            else:
                streams.unregister(key.fileobj)
    os.close(log)
    return process.wait()


class _Stream:
    def __init__(self, listener, descriptor):
        self.listener = listener
        self.copy = descriptor and os.fdopen(descriptor, "wb", closefd=False)
        self.rest = b""

    def add(self, chunk):
        if self.copy:
            self.copy.write(chunk.replace(b"warning: `--logfile` is deprecated", b""))
            self.copy.flush()
        lines, newline, rest = (self.rest + chunk).rpartition(b"\n")
        self.rest = rest[-_LONGEST_LINE:]
        if newline:
            self.listener(lines.decode(errors="replace") + "\n")
