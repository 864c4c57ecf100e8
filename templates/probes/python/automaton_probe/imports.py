"""Waits for a test runner to be imported, so that any other program runs as it would have."""

import sys

_ADAPTERS = {
    "_pytest.config": ("starts", "attach_to_pytest"),
    "unittest": ("for_unittest", "attach"),
    "django.test.runner": ("for_unittest", "attach_to_django"),
    "coverage.cmdline": ("starts", "attach_to_coverage"),
    "tox": ("starts", "attach_to_launcher"),
    "nox": ("starts", "attach_to_launcher"),
}


class _Watcher:
    def find_spec(self, name, path=None, target=None):
        if name not in _ADAPTERS:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _AttachingLoader(spec.loader)
        return spec


class _AttachingLoader:
    def __init__(self, loader):
        self._loader = loader

    def __getattr__(self, name):
        return getattr(self._loader, name)

    def exec_module(self, module):
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        # The project may have a module of its own by such a name.
        if module.__name__ != "unittest" or hasattr(module, "TestSuite"):
            adapter, function = _ADAPTERS[module.__name__]
            getattr(__import__(f"{__package__}.{adapter}", fromlist=[function]), function)(module)


def watch():
    sys.meta_path.insert(0, _Watcher())
    show_error = sys.excepthook

    def on_error(*error):
        show_error(*error)
        from .starts import note_broken_script

        note_broken_script(error[2])

    sys.excepthook = on_error
