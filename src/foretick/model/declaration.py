"""Reads the fields out of a class body.

It needs no source code, so it works in a frozen executable. Annotations that are strings are
resolved at once where they can be, so that mistakes show at the class, and otherwise on first use.
"""

from __future__ import annotations

import re
import sys
import typing
from collections.abc import Callable, Mapping
from typing import Any

from foretick.model.fields import MISSING, Field, FieldOptions, Role, declare

_CLASS_VARIABLE = re.compile(r"(\w+\.)?ClassVar\b")


def annotations_in(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The annotations of a class body that declare fields."""
    found = namespace.get("__annotations__", {})
    if sys.version_info >= (3, 14) and not found:
        import annotationlib

        if annotate := annotationlib.get_annotate_from_class_namespace(namespace):
            found = annotationlib.call_annotate_function(annotate, annotationlib.Format.FORWARDREF)
    return {name: hint for name, hint in found.items() if not _is_class_variable(hint)}


def _is_class_variable(hint: Any) -> bool:
    if isinstance(hint, str):
        return bool(_CLASS_VARIABLE.match(hint))
    return typing.ClassVar in (hint, typing.get_origin(hint))


def _declaring_scopes() -> tuple[dict[str, Any], dict[str, Any]]:
    """The globals and locals of the code whose `class` statement is running."""
    frame = sys._getframe(1)
    hooks = ("__new__", "__init_subclass__")
    while frame.f_back and (
        frame.f_globals.get("__package__") == __package__ or frame.f_code.co_name in hooks
    ):
        frame = frame.f_back
    return frame.f_globals, {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)


class Declaration:
    """The fields of one class, its bases' included."""

    def __init__(
        self,
        owner: str,
        namespace: Mapping[str, Any],
        inherited: list[Declaration],
        role: Role,
        reserved: Callable[[str], bool],
    ) -> None:
        self.owner = owner
        self._role = role
        self._inherited = inherited[::-1]
        self._hints = annotations_in(namespace)
        self.own_names = self._hints.keys()
        self._fields: tuple[Field, ...] | None = None
        module, local = _declaring_scopes()
        nested = {name: value for name, value in namespace.items() if isinstance(value, type)}
        self._scopes = module, local | nested
        self.options: dict[str, FieldOptions] = {}
        for base in self._inherited:
            self.options |= base.options
        self._check_names(namespace, reserved)
        for name in self._hints:
            value = namespace.get(name, MISSING)
            self.options[name] = (
                value if isinstance(value, FieldOptions) else FieldOptions(default=value)
            )

    def _check_names(self, namespace: Mapping[str, Any], reserved: Callable[[str], bool]) -> None:
        for name in self._hints:
            if name.startswith("_") or reserved(name):
                raise TypeError(
                    f"{self.owner}.{name}: Foretick keeps this name for itself; rename the field."
                )
        for name, value in namespace.items():
            if isinstance(value, FieldOptions) and name not in self._hints:
                raise TypeError(f"{self.owner}.{name} has no type; write `{name}: float = ...`.")

    def check_if_possible(self) -> None:
        """A type may be defined further down the module. It is looked for again on first use."""
        try:
            self._resolve()
        except NameError:
            return

    @property
    def fields(self) -> tuple[Field, ...]:
        try:
            return self._resolve()
        except NameError as error:
            raise TypeError(
                f"{self.owner}: {error}. A field's type must exist when the game runs;"
                " import it outside `if TYPE_CHECKING`."
            ) from None

    def _resolve(self) -> tuple[Field, ...]:
        if self._fields is None:
            fields = {field.name: field for base in self._inherited for field in base._resolve()}
            holder = type(self.owner, (), {"__annotations__": self._hints})
            for name, hint in typing.get_type_hints(holder, *self._scopes).items():
                options, local = self.options[name], self._scopes[1]
                fields[name] = declare(self.owner, name, hint, options, self._role, local)
            self._fields = tuple(fields.values())
            self._scopes = {}, {}
        return self._fields
