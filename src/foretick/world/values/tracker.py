"""Follows a live list, dict, dataclass or grid, and freezes what a step changed in it.

Live values are the ordinary ones, with no hooks in them, so even `heapq` can change them. A tracker
remembers the very objects that its value held, and compares addresses. Only a part that is another
object is checked and rounded, and an untouched value costs one such pass and no allocation.

A tracker owns its value. One that it did not hold before is copied, since something else may hold
that too. So after the step no two fields share a list, just as none share a vector.
"""

from __future__ import annotations

import math
from typing import Any

from foretick.model import grid
from foretick.model.kinds import BAD_VALUE, PlayerById, inside
from foretick.world import native
from foretick.world.values import forms
from foretick.world.values.forms import Form, Node

_NOTHING: Any = object()


class Tracker:
    """One live `value`, and the `frozen` form and `code` that it had when it was last looked at."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self.value: Any = _NOTHING
        self.frozen: Any = None
        self.code = -1
        self.stamp = 0  # of a dict that the compiled packer has found unchanged, or 0
        self._parts: tuple[Any, ...] = ()  # the live ones
        self._children: list[Tracker | None] | None = None  # for each part that has parts itself

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy of an entity takes its fields, and gets trackers of its own when spawned."""
        return type(None), ()

    def unchanged(self, value: Any) -> bool:
        if value is not self.value:
            return False
        if not self.form.mutable or value is None:
            return True
        if not self._has_same_parts():
            return False
        if self._children is not None:
            for child in self._children:
                if child is not None and not child.unchanged(child.value):
                    return False
        return True

    def _has_same_parts(self) -> bool:
        sort, parts, value = self.form.sort, self._parts, self.value
        if sort == forms.LIST:
            return _same_items(value, parts)
        if sort == forms.DICT:
            return _same_pairs(value, parts)
        if sort == forms.GRID:
            return grid.still_holds(value, parts)
        if sort != forms.TUPLE:
            for place in range(len(parts)):
                is_named = sort == forms.STRUCT
                part = (
                    getattr(value, self.form.names[place], _NOTHING) if is_named else value[place]
                )
                if part is not parts[place] and not _same_float(part, parts[place]):
                    return False
        return True

    def update(self, value: Any, player: PlayerById) -> None:
        """Checks, rounds and freezes the value. The field or part must then hold `self.value`."""
        form, self.stamp = self.form, 0
        if form.sort < forms.TUPLE or (value is None and form.nullable):
            self.value = self.frozen = form.round(value, player)
            self.code, self._parts, self._children = form.code, (), None
            return
        if form.sort == forms.GRID:
            self.value = value if value is self.value else form.kind.checked(value).copy()
            self._parts = grid.settle(self.value, form.kind.codec)
            node = form.grid_node(self.value.shape, self._parts, self.frozen)
        else:
            node = self._update_parts(value, player)
        self.frozen, self.code = node, node.code

    def _update_parts(self, value: Any, player: PlayerById) -> Node:
        form = self.form
        parts = _split(form, value)
        form.reserve(len(parts))
        replaced: list[int] = []
        self._round_leaves(parts, replaced, player)
        frozen = None if form.is_flat else self._update_children(parts, replaced, player)
        self._parts = tuple(parts)
        if value is not self.value or (replaced and not self._put(replaced)):
            self.value = form.make(self._parts)
        codes = native.row_from(form.codes, len(parts))
        return form.node(self._parts if frozen is None else frozen, codes)

    def _round_leaves(self, parts: list[Any], replaced: list[int], player: PlayerById) -> None:
        """A leaf that was there before keeps its code, even if items came or went before it."""
        form, olds, last = self.form, self._parts, self.frozen
        codes = native.words(b"" if last is None else last.codes, len(olds))
        shift = turn = 0
        for place in range(len(parts)):
            part, part_form = parts[place], form.parts[turn]
            turn = 0 if turn + 1 == form.stride else turn + 1
            if part_form.sort >= forms.TUPLE:
                continue
            was = place + shift
            if not _is_at(olds, was, part):
                was = _moved_from(olds, was, place + len(olds) - len(parts), form.stride, part)
            if was >= 0:
                form.codes[place], shift = codes[was], was - place
                continue
            try:
                rounded = part_form.round(part, player)
            except BAD_VALUE as error:
                raise inside(form.kind.label(parts, place), error) from None
            form.codes[place] = part_form.code
            if rounded is not part and not _same_float(rounded, part):
                parts[place] = rounded
                replaced.append(place)

    def _update_children(
        self, parts: list[Any], replaced: list[int], player: PlayerById
    ) -> tuple[Any, ...]:
        """Returns the frozen parts."""
        form, frozen = self.form, parts[:]
        children = self._claim_children(parts)
        for place in range(len(parts)):
            child = children[place]
            if child is None:
                continue
            if not child.unchanged(parts[place]):
                try:
                    child.update(parts[place], player)
                except BAD_VALUE as error:
                    raise inside(form.kind.label(parts, place), error) from None
            frozen[place], form.codes[place] = child.frozen, child.code
            if child.value is not parts[place]:
                parts[place] = child.value
                replaced.append(place)
        self._children = children
        return tuple(frozen)

    def _claim_children(self, parts: list[Any]) -> list[Tracker | None]:
        """Each part's tracker, wherever it has moved to. A part that is there twice gets two."""
        olds = self._children or []
        children: list[Tracker | None] = [None] * len(parts)
        moved = {}
        for place in range(len(olds)):
            child = olds[place]
            if child is not None and place < len(parts) and child.value is parts[place]:
                children[place] = child
            elif child is not None:
                moved[id(child.value)] = child
        for place in range(len(parts)):
            form = self.form.parts[place % self.form.stride]
            if children[place] is None and form.sort >= forms.TUPLE:
                child = moved.pop(id(parts[place]), None)
                children[place] = (
                    Tracker(form) if child is None or child.form is not form else child
                )
        return children

    def _put(self, places: list[int]) -> bool:
        """Puts these of `_parts` into the value. False if it has to be made anew instead."""
        sort, parts = self.form.sort, self._parts
        for place in places:
            if sort == forms.LIST:
                self.value[place] = parts[place]
            elif sort == forms.DICT and place & 1:
                self.value[parts[place - 1]] = parts[place]
            elif sort == forms.STRUCT and not self.form.kind.is_frozen:
                object.__setattr__(self.value, self.form.names[place], parts[place])
            else:
                return False
        return True

    def restore(self, frozen: Any, code: int) -> None:
        """Makes `value` equal the frozen one. It must be `unchanged`, or be yet to be made."""
        form = self.form
        if code == self.code:
            return
        self.stamp = 0
        if form.sort < forms.TUPLE or frozen is None:
            self.value, self._parts, self._children = frozen, (), None
        elif form.sort == forms.GRID:
            node = frozen
            self.value, self._parts = form.thaw(node), node.parts
        else:
            self._restore_parts(frozen)
        self.frozen, self.code = frozen, code

    def _restore_parts(self, node: Node) -> None:
        form, last, count = self.form, self.frozen, len(node.parts)
        codes = native.words(node.codes, count)
        is_alike = last is not None and len(self._parts) == count
        olds = native.words(last.codes if is_alike else node.codes, count)
        parts = list(self._parts if is_alike else node.parts)
        if not form.is_flat:
            self._children = ((self._children or []) + [None] * count)[:count]
        replaced = []
        for place in range(count if is_alike or not form.is_flat else 0):
            if not is_alike or codes[place] != olds[place]:
                parts[place] = self._restored_part(place, node.parts[place], codes[place])
                replaced.append(place)
        self._parts = tuple(parts)
        if not (is_alike and self._put(replaced)):
            self.value = form.make(self._parts)

    def _restored_part(self, place: int, frozen: Any, code: int) -> Any:
        form = self.form.parts[place % self.form.stride]
        if form.sort < forms.TUPLE:
            return frozen
        assert self._children is not None
        child = self._children[place] = self._children[place] or Tracker(form)
        child.restore(frozen, code)
        return child.value


def _split(form: Form, value: Any) -> list[Any]:
    if form.sort != forms.DICT or type(value) is not dict or len(value) > form.max_length:
        return form.kind.items(value)  # type: ignore[no-any-return]
    pairs, parts, place = value, [None] * (2 * len(value)), 0
    for key, item in pairs.items():
        parts[place], parts[place + 1] = key, item
        place += 2
    return parts


def _same_items(items: list[Any], parts: tuple[Any, ...]) -> bool:
    if len(items) != len(parts):
        return False
    for place in range(len(parts)):  # noqa: SIM110 (a generator cannot be compiled here)
        if items[place] is not parts[place]:
            return False
    return True


def _same_pairs(pairs: dict[Any, Any], parts: tuple[Any, ...]) -> bool:
    if 2 * len(pairs) != len(parts):
        return False
    place = 0
    for key, item in pairs.items():
        if key is not parts[place] or item is not parts[place + 1]:
            return False
        place += 2
    return True


def _same_float(one: Any, other: Any) -> bool:
    """A vector gives out a new float each time. The sign tells -0.0 from 0.0."""
    if type(one) is not float or type(other) is not float or one != other:
        return False
    return one != 0.0 or math.copysign(1, one) == math.copysign(1, other)


def _is_at(parts: tuple[Any, ...], place: int, part: Any) -> bool:
    return 0 <= place < len(parts) and parts[place] is part


def _moved_from(olds: tuple[Any, ...], expected: int, from_end: int, stride: int, part: Any) -> int:
    """Where a part was, if that is where one item or a run of them would have left it. Else -1."""
    if _is_at(olds, from_end, part):
        return from_end
    if _is_at(olds, expected + stride, part):
        return expected + stride
    return expected - stride if _is_at(olds, expected - stride, part) else -1
