"""Find the definitions that a stage can reach, and hash them.

A function or a constant is reached when reached code refers to it. Methods are harder, since code
does not say which class `thing.read()` means. So a method is reached when its class is in use and
any reached code has its name. That errs on the side of rebuilding.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kgel.pipeline.fingerprint.canonical import form_of
from kgel.pipeline.fingerprint.definitions import Codebase, Definition, Module
from kgel.pipeline.fingerprint.form import Form
from warehouse.store.files import digest

CALLED_BY_LIBRARIES = {
    *("read", "read1", "readinto", "readline", "write", "flush", "seek", "tell", "close", "closed"),
    *("readable", "writable", "seekable", "fileno", "keys", "items", "forward"),
}
"""The methods of files, mappings and networks, which a library may call on any object."""


@dataclass(frozen=True)
class EntryPoints:
    """Where the search starts. Each name is `module:name`, and one that is not found is skipped."""

    functions: tuple[str, ...]
    """The functions that the pipeline calls."""
    components: tuple[str, ...] = ()
    """What the stage loads by name. Of a registry's entries, only theirs count."""
    handed: tuple[str, ...] = ()
    """The classes of objects that are made elsewhere. Only the members in use count."""


class Reach:
    """The definitions that some entry points lead to.

    They are numbered in the order that they are found, which depends only on what the code does.
    The hash knows them by these numbers, and so does not change when one is renamed or moved.
    """

    def __init__(self, codebase: Codebase, entries: EntryPoints) -> None:
        self.forms: dict[Definition, Form] = {}
        """Every definition that is reached, in order."""
        self.attributes: set[str] = set()
        """Every name that they may look up on an object."""
        self._codebase = codebase
        self._components = entries.components
        self._roots = list(self._named([*entries.functions, *entries.components]))
        self._classes = list(dict.fromkeys(self._named(entries.handed)))

        # A member can name further members, so this repeats until nothing is added.
        pending = self._roots
        while pending:
            self._follow(pending)
            implied = [*self._members_in_use(), *self._side_effects()]
            pending = [definition for definition in implied if definition not in self.forms]

    def fingerprint(self) -> str:
        """Return a hash of the definitions' forms, and of how they refer to one another."""
        numbers = {definition: number for number, definition in enumerate(self.forms)}
        rows = []
        for definition, form in self.forms.items():
            references = [numbers[reference] for reference in self._references(form)]
            owner = definition.owner.name if definition.owner else None
            rows.append([owner, form.digest, references])
        roots = [numbers[root] for root in self._roots]
        return digest([roots, rows, self._function_names()])

    def _named(self, names: Iterable[str]) -> Iterator[Definition]:
        """Yield the definitions that some `module:name` strings stand for."""
        for name in names:
            module, _, path = name.partition(":")
            for reference in self._codebase.resolve(module, tuple(path.split("."))):
                if reference.definition:
                    yield reference.definition

    def _follow(self, definitions: list[Definition]) -> None:
        """Add these definitions and all that they refer to, breadth first."""
        queue = list(definitions)
        for definition in queue:  # It grows as it is read.
            if definition in self.forms:
                continue
            form = form_of(definition, self._codebase)
            self.forms[definition] = form
            self.attributes |= form.attributes
            if definition.members and not definition.owner and definition not in self._classes:
                self._classes.append(definition)
            queue += self._references(form)

    def _references(self, form: Form) -> list[Definition]:
        """Return what a form refers to, with the registry entries of this stage's components."""
        references = list(form.references)
        for component in self._components:
            references += [entry for names, entry in form.registry_entries if component in names]
        return references

    def _members_in_use(self) -> Iterator[Definition]:
        """Yield the members that may be used, of the classes that are reached or handed over."""
        for cls in self._classes:
            statement = cls.class_statement
            is_used_whole = statement and self._codebase.has_library_base(cls.module, statement)
            for name, member in cls.members.items():
                is_implicit = name.startswith("__") or name in CALLED_BY_LIBRARIES
                if is_used_whole or is_implicit or name in self.attributes:
                    yield member

    def _side_effects(self) -> list[Definition]:
        """Return what importing the modules in use does, in an order that no move changes."""
        modules: dict[Module, None] = {}
        for module in dict.fromkeys(definition.module for definition in self.forms):
            modules |= dict.fromkeys(self._codebase.with_packages(module))
        effects = [module.side_effects for module in modules if module.side_effects]
        return sorted(effects, key=lambda effect: form_of(effect, self._codebase).digest)

    def _function_names(self) -> list[str]:
        """Return the functions' names if reached code may read one, as to label a weight."""
        if self.attributes.isdisjoint({"__name__", "__qualname__"}):
            return []
        return [name for form in self.forms.values() for name in form.function_names]
