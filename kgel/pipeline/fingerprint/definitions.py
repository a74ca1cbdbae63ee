"""The functions, classes and constants of each module, and what a name refers to."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from kgel.pipeline.fingerprint.scopes import Function, Imported, bindings_of
from kgel.pipeline.fingerprint.source import Source, is_first_party

Names = tuple[str, ...]
"""A dotted name in pieces: `t.ENTITIES.file` is `("t", "ENTITIES", "file")`."""

PLAIN_BASES = {"abc.ABC", "typing.Generic", "typing.NamedTuple", "typing.Protocol"}
"""Base classes from libraries that neither call a subclass's methods nor check its fields."""
_FALSE_IN_A_STAGE = {"TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'"}


@dataclass(frozen=True, eq=False)
class Definition:
    """The statements that bind one name in a module or a class. They count or not as a whole."""

    module: Module
    name: str
    statements: list[ast.stmt]
    owner: Definition | None = None
    """For a method or a field, its class."""

    @property
    def class_statement(self) -> ast.ClassDef | None:
        """Its `class` statement, if that is all that it has."""
        match self.statements:
            case [ast.ClassDef() as statement]:
                return statement
        return None

    @cached_property
    def members(self) -> dict[str, Definition]:
        """For a class, its own methods, fields and constants, in alphabetical order."""
        if self.class_statement is None:
            return {}
        return self.module.definitions_in(self.class_statement.body, owner=self)


@dataclass(frozen=True)
class Reference:
    """What a dotted name stands for: a definition, then attributes of it."""

    definition: Definition | None
    """None for a builtin or something of a library's, whose full name is then in `names`."""
    names: Names


class Module:
    """One parsed file. `path` is as in `Source.files`."""

    def __init__(self, name: str, path: str, code: bytes) -> None:
        self.name = name
        self.path = PurePosixPath(path)
        self.package = ".".join(self.path.parent.parts)
        self._statements = list(_run_on_import(ast.parse(code, path).body))
        self.imports = bindings_of(self._statements, self.package).imported
        self.definitions = self.definitions_in(self._statements)

    def definitions_in(
        self, statements: list[ast.stmt], owner: Definition | None = None
    ) -> dict[str, Definition]:
        """Group statements by the names that they bind, in alphabetical order."""
        by_name: dict[str, list[ast.stmt]] = {}
        for statement in statements:
            for name in bindings_of([statement], self.package).assigned:
                by_name.setdefault(name, []).append(statement)
        return {name: Definition(self, name, by_name[name], owner) for name in sorted(by_name)}

    @cached_property
    def side_effects(self) -> Definition | None:
        """The statements that act when it is imported, though no name leads to them."""
        statements = [statement for statement in self._statements if self._acts(statement)]
        return Definition(self, "<side effects>", statements) if statements else None

    @cached_property
    def as_value(self) -> Definition:
        """The module as an object that is passed around: a table of everything in it."""
        names = sorted({*self.definitions, *self.imports} - {"*"})
        table = ", ".join(f"{name!r}: {name}" for name in names)
        return Definition(self, "<module>", ast.parse(f"{{{table}}}").body)

    def _acts(self, statement: ast.stmt) -> bool:
        """Return whether a top-level statement may do more than bind a name."""
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                return False
            case ast.Assign(targets):
                return any(isinstance(target, ast.Attribute | ast.Subscript) for target in targets)
            case ast.AnnAssign(target) | ast.AugAssign(target):
                return not isinstance(target, ast.Name)
        if isinstance(statement, Function | ast.ClassDef):
            # What is private and never mentioned is there for its decorator to register.
            is_private = statement.name.startswith("_")
            return bool(statement.decorator_list) and is_private and not self._mentions(statement)
        return True

    def _mentions(self, definition: Function | ast.ClassDef) -> bool:
        nodes = (node for statement in self._statements for node in ast.walk(statement))
        return any(isinstance(node, ast.Name) and node.id == definition.name for node in nodes)


def _run_on_import(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield a module's statements, but not those for type checkers or for use as a script."""
    for statement in statements:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) in _FALSE_IN_A_STAGE:
            yield from statement.orelse
        else:
            yield statement


def split_dotted(node: ast.expr) -> Names | None:
    """Return the pieces of a name such as `a.b.c`, or None for any other expression."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (start := split_dotted(node.value)):
        return (*start, node.attr)
    return None


class Codebase:
    """The first-party modules, each parsed when a name first leads to it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._modules: dict[str, Module | None] = {}

    def module(self, name: str) -> Module | None:
        """Return a first-party module, or None if there is none of that name."""
        if name not in self._modules:
            self._modules[name] = self._parse(name) if is_first_party(name) else None
        return self._modules[name]

    def with_packages(self, module: Module) -> Iterator[Module]:
        """Yield a module, and then each package above it, which Python runs to import it."""
        yield module
        if package := self.module(module.name.rpartition(".")[0]):
            yield from self.with_packages(package)

    def _parse(self, name: str) -> Module | None:
        stem = name.replace(".", "/")
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            if path in self.source.files:
                return Module(name, path, self.source.files[path])
        if self.source.files_under(stem):  # A folder is a package even with no `__init__.py`.
            return Module(name, f"{stem}/__init__.py", b"")
        return None

    def resolve(self, module_name: str, names: Names) -> list[Reference]:
        """Return what a dotted name means at the top level of a module, following imports.

        It has several meanings if it is bound in several ways, as by the branches of a `try`.
        """
        module = self.module(module_name)
        if module is None:
            return [Reference(None, (*module_name.split("."), *names))]
        if not names:
            return [Reference(module.as_value, ())]
        return self._find(module, names) or [Reference(None, names)]

    def resolve_import(self, imported: Imported, attributes: Names) -> list[Reference]:
        """Return what an imported name means when these attributes follow it."""
        return self.resolve(imported.module, (*imported.names, *attributes))

    def _find(self, module: Module, names: Names) -> list[Reference]:
        """Look among a module's own names, then its submodules, then its star imports."""
        name = names[0]
        attributes = names[1:]
        references = []
        if name in module.definitions:
            references.append(Reference(module.definitions[name], attributes))
        for imported in module.imports.get(name, []):
            if imported != Imported(module.name, (name,)):  # A package imports its own submodule.
                references += self.resolve_import(imported, attributes)
        if references:
            return references

        if module.name == module.package and self.module(f"{module.name}.{name}"):
            return self.resolve(f"{module.name}.{name}", attributes)
        for star_import in module.imports.get("*", []):
            if exporter := self.module(star_import.module):
                references += self._find(exporter, names)
        return references

    def has_library_base(self, module: Module, cls: ast.ClassDef) -> bool:
        """Return whether a class may descend from a library's, which can use any part of it.

        torch calls `forward`, and msgspec reads the annotations of fields.
        """
        for base in cls.bases:
            names = split_dotted(base.value if isinstance(base, ast.Subscript) else base)
            if names is None:
                return True
            if any(self._is_from_library(ref, cls) for ref in self.resolve(module.name, names)):
                return True
        return False

    def _is_from_library(self, base: Reference, subclass: ast.ClassDef) -> bool:
        if base.definition is None:
            return ".".join(base.names) not in PLAIN_BASES
        statement = base.definition.class_statement
        if statement is None or statement is subclass:  # It is computed, or its name is reused.
            return True
        return self.has_library_base(base.definition.module, statement)
