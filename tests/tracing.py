"""Watch stages as they build, and find what they use that their fingerprints do not cover."""

import ast
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from kgel.pipeline.fingerprint import entry_points
from kgel.pipeline.fingerprint.definitions import Codebase
from kgel.pipeline.fingerprint.exemptions import is_exempt
from kgel.pipeline.fingerprint.reach import Reach
from kgel.pipeline.fingerprint.source import read_source
from kgel.pipeline.runs import keys
from tests.projects import ROOT


def stage_modules():
    """Return the name of every module that builds a kind of stage."""
    files = (ROOT / "kgel/stages").glob("*/*.py")
    paths = [file.relative_to(ROOT) for file in files if "\ndef build(" in file.read_text()]
    return {".".join(path.with_suffix("").parts) for path in paths}


class Tracer:
    """Notes the first-party functions that each stage calls, and the data files that it opens.

    Compiled kernels are not seen, nor is anything that runs while a module is imported.
    """

    active = None

    def __init__(self, monkeypatch):
        self.used = defaultdict(set)
        """By entry points: a function's `(path, line, name)`, or a data file's path."""
        self.modules = set()
        """Those whose `build` has run."""
        self.source = read_source()
        self._paths = {str(ROOT / path): path for path in self.source.files}
        self._noted = set()
        self._stage = None

        def note_stage(stage, fingerprint=keys.code_fingerprint):
            self._stage = stage
            return fingerprint(stage)

        monkeypatch.setattr(keys, "code_fingerprint", note_stage)
        for name in stage_modules():
            module = import_module(name)
            monkeypatch.setattr(module, "build", self._traced_build(module.build, name))
            if hasattr(module, "parts"):
                monkeypatch.setattr(module, "parts", self._traced_parts(module.parts))
        _watch_opened_files()

    def _traced_build(self, build, module):
        def traced(*args, **kwargs):
            assert self._stage.module == module
            with self._tracing():
                build(*args, **kwargs)
            self.used[entry_points(self._stage)] |= self._noted
            self.modules.add(module)
            self._noted = set()

        return traced

    def _traced_parts(self, parts):
        """What `parts` uses goes to the next `build`, which is that of the first part."""

        def traced(*args, **kwargs):
            self._noted = set()
            with self._tracing():
                return parts(*args, **kwargs)

        return traced

    @contextmanager
    def _tracing(self):
        previous = sys.gettrace()
        Tracer.active = self
        threading.settrace(self._note_call)
        sys.settrace(self._note_call)
        try:
            yield
        finally:
            sys.settrace(previous)
            threading.settrace(previous)
            Tracer.active = None

    def _note_call(self, frame, event, argument):
        code = frame.f_code
        if code.co_name == "__annotate__":  # Part of a definition, which Python evaluates late.
            return
        if path := self._paths.get(code.co_filename):
            call = path, code.co_firstlineno, code.co_qualname
            if call not in self._noted and not self._is_importing(frame):
                self._noted.add(call)

    def note_file(self, file):
        path = self._paths.get(str(file))
        if path and not path.endswith(".py") and not self._is_importing(sys._getframe()):
            self._noted.add(path)

    def _is_importing(self, frame):
        while frame:
            if frame.f_code.co_name == "<module>" and frame.f_code.co_filename in self._paths:
                return True
            frame = frame.f_back
        return False

    def uncovered(self):
        """Return what was used, but is neither in its stage's fingerprint nor exempt."""
        codebase = Codebase(self.source)
        missing = set()
        for entries, used in self.used.items():
            covered = _lines_and_files(Reach(codebase, entries))
            for item in used:
                if isinstance(item, str):
                    if item not in covered:
                        missing.add(f"{entries.functions[0]} reads {item}")
                    continue
                path, line, name = item
                module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                if (path, line) not in covered and not is_exempt(module, name.partition(".")[0]):
                    missing.add(f"{entries.functions[0]} calls {module}:{name}")
        return sorted(missing)


@cache
def _watch_opened_files():
    """An audit hook cannot be removed, so there is one for all tracers."""

    def hook(event, arguments):
        if event == "open" and Tracer.active:
            Tracer.active.note_file(arguments[0])

    sys.addaudithook(hook)


def _lines_and_files(reach):
    """Return the `(path, line)` of all reached code, and the paths of the reached data files."""
    covered = set()
    for definition, form in reach.forms.items():
        covered |= form.files
        statements = definition.statements
        if definition.members and not definition.owner:  # Each method is reached by itself.
            body = definition.class_statement.body
            statements = [line for line in body if not isinstance(line, ast.FunctionDef)]
        for statement in statements:
            first = min(
                node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]
            )
            lines = range(first, statement.end_lineno + 1)
            covered |= {(str(definition.module.path), line) for line in lines}
    return covered
