"""Which names a piece of code binds, by Python's rules of scope."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import resolve_name

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass(frozen=True)
class Imported:
    """What an import gives a name to: a module, or a name within one."""

    module: str
    names: tuple[str, ...] = ()


@dataclass
class Bindings:
    """The names that the statements of one scope bind."""

    assigned: set[str] = field(default_factory=set)
    """Variables, functions and classes."""
    imported: dict[str, list[Imported]] = field(default_factory=dict)
    """A name has several imports if branches differ. Each `import *` is under the name `*`."""


def bindings_of(nodes: Iterable[ast.AST], package: str) -> Bindings:
    """Return what some statements bind in their own scope. Relative imports start at `package`."""
    bindings = Bindings()
    declared_outside: set[str] = set()
    for node in _in_same_scope(nodes):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                bindings.assigned.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                bindings.assigned.add(node.name)
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if node.name:
                bindings.assigned.add(node.name)
            case ast.MatchMapping() if node.rest:
                bindings.assigned.add(node.rest)
            case ast.Import() | ast.ImportFrom():
                for name, imported in _imports(node, package):
                    bindings.imported.setdefault(name, []).append(imported)
            case ast.Global(names) | ast.Nonlocal(names):
                declared_outside.update(names)
    bindings.assigned -= declared_outside
    return bindings


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    """Return all of a function's parameters, in the order of its signature."""
    parameters = [
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    ]
    return [parameter for parameter in parameters if parameter]


def _in_same_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the nodes and their descendants, but nothing that binds a name in an inner scope."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            # Its target is the comprehension's own. A `:=` in it binds outside.
            yield from _in_same_scope([node.iter, *node.ifs])
        elif not isinstance(node, Function | ast.Lambda | ast.ClassDef):
            yield from _in_same_scope(ast.iter_child_nodes(node))


def _imports(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[tuple[str, Imported]]:
    """Yield each name that an import statement binds, and what it stands for."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield alias.asname or alias.name, Imported(module, (alias.name,))
        elif alias.asname:
            yield alias.asname, Imported(alias.name)
        else:
            top_level = alias.name.partition(".")[0]  # `import a.b` binds `a`.
            yield top_level, Imported(top_level)


@dataclass
class _Scope:
    bindings: Bindings
    depth: int
    cls: ast.ClassDef | None
    numbers: dict[str, int]
    """The parameters, then the other variables in the order that they were met."""


class Scopes:
    """The functions, comprehensions and classes that enclose the code which is being read."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._stack: list[_Scope] = []

    @contextmanager
    def inside(
        self,
        nodes: Iterable[ast.AST],
        parameters: Sequence[ast.arg] = (),
        cls: ast.ClassDef | None = None,
    ) -> Iterator[None]:
        """Enter the scope whose names `nodes` and `parameters` bind. `cls` marks a class body."""
        numbers = {parameter.arg: number for number, parameter in enumerate(parameters)}
        bindings = bindings_of(nodes, self._package)
        bindings.assigned.update(numbers)
        self._stack.append(_Scope(bindings, len(self._stack), cls, numbers))
        yield
        self._stack.pop()

    @property
    def is_top_level(self) -> bool:
        """Whether nothing encloses the code."""
        return not self._stack

    @property
    def current_class(self) -> ast.ClassDef | None:
        """The class whose body the code is directly in."""
        return self._stack[-1].cls if self._stack else None

    def is_member(self, name: str) -> bool:
        """Return whether the code is directly in a class that binds this name."""
        return bool(self.current_class) and name in self._stack[-1].bindings.assigned

    def variable_label(self, name: str) -> str | None:
        """Return a label that tells a local variable from the others, without its name."""
        scope = self._scope_of(name)
        if scope is None or name not in scope.bindings.assigned:
            return None
        number = scope.numbers.setdefault(name, len(scope.numbers))
        return f"{scope.depth}.{number}"

    def local_imports(self, name: str) -> list[Imported] | None:
        """Return the imports that bind a local name, if any, or None if the name is global."""
        scope = self._scope_of(name)
        return scope.bindings.imported.get(name, []) if scope else None

    def _scope_of(self, name: str) -> _Scope | None:
        """Return the innermost scope that binds a name. A class's members are not variables."""
        for scope in reversed(self._stack):
            is_variable = name in scope.bindings.assigned and not scope.cls
            if is_variable or name in scope.bindings.imported:
                return scope
        return None
