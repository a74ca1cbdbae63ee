"""Write a definition's syntax tree in its canonical form."""

import ast
import re
from functools import cache

from kgel.pipeline.fingerprint import data_files
from kgel.pipeline.fingerprint.definitions import (
    Codebase,
    Definition,
    Names,
    Reference,
    split_dotted,
)
from kgel.pipeline.fingerprint.exemptions import is_exempt, without_description
from kgel.pipeline.fingerprint.form import Form
from kgel.pipeline.fingerprint.scopes import Comprehension, Function, Scopes, parameters_of
from kgel.pipeline.fingerprint.source import PACKAGES

ACTIVE_ANNOTATIONS = ("ClassVar", "InitVar", "KW_ONLY", "constexpr")
"""The annotations that change what code does: three of dataclasses, and one of Triton."""
_LOADED_NAME = re.compile(rf"(?:{'|'.join(PACKAGES)})(?:\.\w+)+:\w+")
"""`package.module:name`. Without the dot it could be data, such as RDF's `kg:type`."""
_DOTTED_NAME = re.compile(r"[\w.]+")
"""A string that `getattr` or `attrgetter` may be given."""
_CAST = Reference(None, ("typing", "cast"))


@cache
def form_of(definition: Definition, codebase: Codebase) -> Form:
    """Return a definition's form. That of a class leaves out its methods, which have their own."""
    writer = _Writer(definition, codebase)
    if definition.owner and definition.owner.class_statement:
        writer.write_in_class(definition.owner.class_statement, definition.statements)
    else:
        writer.write(definition.statements)
    return writer.form


class _Writer(ast.NodeVisitor):
    """Fills in one `Form`. A kind of node that has no method here is written field by field."""

    def __init__(self, definition: Definition, codebase: Codebase) -> None:
        self.form = Form()
        self.definition = definition
        self.module = definition.module
        self.codebase = codebase
        self.scopes = Scopes(self.module.package)

    def write(self, *values: object) -> None:
        """Write nodes, lists and plain values."""
        for value in values:
            if isinstance(value, ast.AST):
                self.visit(value)
            elif isinstance(value, list):
                self.write("[", *value, "]")
            else:
                self.form.tokens.append(str(value))

    def generic_visit(self, node: ast.AST) -> None:
        self.write(type(node).__name__, "(")
        for name, value in ast.iter_fields(node):
            if value is not None and value != []:  # Newer versions of Python add empty fields.
                self.write(name, value)
        self.write(")")

    # What does nothing. An import counts through its names, where they are used.

    def _skip(self, node: ast.AST) -> None:
        pass

    visit_Pass = visit_Import = visit_ImportFrom = _skip

    def visit_Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        cls = self.scopes.current_class
        if cls and self.codebase.has_library_base(self.module, cls):
            self.generic_visit(node)
        elif cls and (cls.decorator_list or cls.bases):  # The annotation makes it a field.
            self.write("field", node.target, _active_parts(node.annotation), node.value)
        elif node.value:
            self.write(ast.Assign([node.target], node.value))

    def visit_Call(self, node: ast.Call) -> None:
        if self._write_file(node):
            return
        names = split_dotted(node.func)
        callees = self._meanings(names) if names else []
        if callees == [_CAST] and len(node.args) == 2:  # The type is only for type checkers.
            self.write(node.args[1])
            return
        if len(callees) == 1 and callees[0].definition:
            node = without_description(node, callees[0].definition)
        self.generic_visit(node)

    # Scopes

    def _write_function(self, node: Function | ast.Lambda) -> None:
        self.write(type(node).__name__)
        if isinstance(node, Function):
            self.form.function_names.append(node.name)
            self.write(ast.Name(node.name, ast.Store()), node.decorator_list)
        self.write(node.args)  # A caller may name the parameters, so their names count.
        body = node.body if isinstance(node.body, list) else [node.body]
        with self.scopes.inside(body, parameters=parameters_of(node.args)):
            self.write(body)

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = _write_function

    def visit_arg(self, node: ast.arg) -> None:
        self.write(node.arg, _active_parts(node.annotation))

    def _write_comprehension(self, node: Comprehension) -> None:
        first, *others = node.generators
        self.write(type(node).__name__, first.iter)  # Python evaluates this one outside.
        targets = [generator.target for generator in node.generators]
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        with self.scopes.inside(targets):
            self.write(first.target, first.ifs, others, results)

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _write_comprehension

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.write("class", node.name, node.decorator_list, node.bases, node.keywords)
        body = node.body
        if node is self.definition.class_statement and not self.definition.owner:
            body = [statement for statement in body if not isinstance(statement, Function)]
        self.write_in_class(node, body)

    def write_in_class(self, cls: ast.ClassDef, statements: list[ast.stmt]) -> None:
        """Write some of the statements of a class's body."""
        with self.scopes.inside(cls.body, cls=cls):
            self.write(statements)

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        self.write("except", node.type, node.name and ast.Name(node.name, ast.Store()), node.body)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        self.write("nonlocal", [ast.Name(name, ast.Store()) for name in node.names])

    def _write_capture(self, node: ast.MatchAs | ast.MatchStar | ast.MatchMapping) -> None:
        """Write a pattern, and tie the name that it captures to that variable's number."""
        self.generic_visit(node)
        name = node.rest if isinstance(node, ast.MatchMapping) else node.name
        if name:
            self._write_name((name,))

    visit_MatchAs = visit_MatchStar = visit_MatchMapping = _write_capture

    def visit_MatchClass(self, node: ast.MatchClass) -> None:
        self.form.attributes.update(node.kwd_attrs)
        self.generic_visit(node)

    # Names

    def visit_Name(self, node: ast.Name) -> None:
        if node.id == "__file__":  # There is no telling which file it is for.
            for path in data_files.data_files_near(self.module.path, self.codebase.source):
                self.write(path.removeprefix(str(self.module.path.parent)))
                self._write_content(path)
        elif self.scopes.current_class and not isinstance(node.ctx, ast.Load):
            self.write("member", node.id)
        else:
            self._write_name((node.id,))

    def visit_Attribute(self, node: ast.Attribute) -> None:
        match node:
            case ast.Attribute(ast.Call(ast.Name("type")), "__name__"):
                self.write("name of class", node.value)  # So it is not taken for a function's.
            case _ if (names := split_dotted(node)) and names[0] != "__file__":
                self._write_name(names)
            case _:
                self.write("attribute of", node.value)
                self._write_attributes((node.attr,))

    def _write_name(self, names: Names) -> None:
        """Write a dotted name as a local variable, as what it refers to, or in rare cases both."""
        name = names[0]
        if self.scopes.is_member(name):  # Until the class binds it, it is still the outer name.
            self._write_attributes(names)
        if label := self.scopes.variable_label(name):
            self.write("local", label)
            self._write_attributes(names[1:])
        for reference in self._meanings(names):
            self._write_reference(reference)

    def _meanings(self, names: Names) -> list[Reference]:
        """Return what a dotted name refers to here. A local variable refers to nothing."""
        imports = self.scopes.local_imports(names[0])
        if imports is None:
            return self.codebase.resolve(self.module.name, names)
        references = []
        for imported in imports:
            references += self.codebase.resolve_import(imported, names[1:])
        return references

    def _write_reference(self, reference: Reference) -> None:
        definition = reference.definition
        if definition is None:
            self.write("library", ".".join(reference.names))
            return
        if is_exempt(definition.module.name, definition.name):
            self.write("exempt")
        else:
            self.write("placeholder")
            self.form.references.append(definition)
        self._write_attributes(reference.names)

    def _write_attributes(self, names: Names) -> None:
        self.form.attributes.update(names)
        self.write(list(names))

    # Strings. One that names code to load is not followed: the stage lists it as a component.

    def visit_Constant(self, node: ast.Constant) -> None:
        value = node.value
        if isinstance(value, str):
            if _DOTTED_NAME.fullmatch(value):
                self.form.attributes.update(value.split("."))
            value = "module:name" if _loaded_name(node) else data_files.canonical_string(value)
        self.write("constant", ascii(value))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> None:
        texts = [
            str(part.value) if isinstance(part, ast.Constant) else "\0" for part in node.values
        ]
        values = [part for part in node.values if not isinstance(part, ast.Constant)]
        self.write("f-string", ascii(data_files.canonical_string("".join(texts))), values)

    def visit_Dict(self, node: ast.Dict) -> None:
        entries = []
        for key, value in zip(node.keys, node.values, strict=True):
            components = set(filter(None, map(_loaded_name, ast.walk(value))))
            if key and components and self.scopes.is_top_level:
                # A registry's entry counts only for the stages that load it, so it stands apart.
                pair = ast.copy_location(ast.Assign([key], value), value)
                entry = Definition(self.module, "<registry entry>", [pair])
                self.form.registry_entries.append((components, entry))
            else:
                entries += [key, value]
        self.write("dict", entries)

    # Data files

    def visit_BinOp(self, node: ast.BinOp) -> None:
        if not self._write_file(node):
            self.generic_visit(node)

    def _write_file(self, node: ast.expr) -> bool:
        """If an expression names one data file, write its content. Return whether it does."""
        path = data_files.file_named_by(node, self.module.path)
        if path is None or path not in self.codebase.source.files:
            return False
        self._write_content(path)
        return True

    def _write_content(self, path: str) -> None:
        self.form.files.add(path)
        self.write("file", data_files.data_digest(path, self.codebase.source))


def _loaded_name(node: ast.AST) -> str | None:
    """Return a string that names first-party code as `module:name`, or None for any other node."""
    match node:
        case ast.Constant(str(text)) if _LOADED_NAME.fullmatch(text):
            return text
    return None


def _active_parts(annotation: ast.expr | None) -> list[str]:
    """Return those of ACTIVE_ANNOTATIONS that an annotation has."""
    text = ast.unparse(annotation) if annotation else ""
    return [name for name in ACTIVE_ANNOTATIONS if name in text]
