# cython: boundscheck=True, wraparound=False
"""`near.Finder` in C. An unusual or wrong value goes to that class, which names the fault."""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport fabs, fmod, isfinite

from foretick.world.packing.slots cimport *

from foretick.model.kinds import Group
from foretick.world.spatial import near
from foretick.world.packing.vectors import vector_form

cdef enum:
    MAX_AXES = 3


@cython.final
cdef class CompiledFinder:
    """Answers `world.near` by reading positions straight from the entities' slots."""

    cdef object plain, cls
    cdef Slot slots[MAX_AXES]
    cdef Py_ssize_t count, axes
    cdef double wraps[MAX_AXES]
    cdef bint is_wrapped

    def __cinit__(self, layout):
        cdef Slot* slot
        self.plain = near.Finder(layout)
        self.cls = layout.cls
        self.count, self.axes = len(self.plain.fields), len(layout.position)
        assert self.count <= self.axes <= MAX_AXES
        self.wraps, self.is_wrapped = list(layout.wraps), any(layout.wraps)
        for index, field in enumerate(self.plain.fields):
            slot, form = &self.slots[<Py_ssize_t>index], vector_form(field)
            slot.offset, slot.width = offset_of(self.cls, field.name), field.kind.width
            slot.shape = OTHER if isinstance(field.kind, Group) else FLOAT
            if form is not None:
                slot.shape = VECTOR
                describe_vector(&slot.vector, form)

    def find(self, list entities not None, position, radius):
        cdef double centre[MAX_AXES]
        cdef double here[MAX_AXES]
        cdef double reach, squared
        cdef list found = []
        if not self._read_centre(position, centre):
            self._copy(self.plain.centre(position), centre)
        if not read_number(<PyObject*>radius, &reach) or not reach >= 0:
            reach = self.plain.reach(radius)
        for entity in entities:
            squared = self._squared(here, centre) if self._read(entity, here) else -1
            if squared < 0 or not isfinite(squared):
                self._copy(self.plain.position(entity), here)
                squared = self._squared(here, centre)
            if squared <= reach * reach:
                found.append(entity)
        return found

    cdef inline double _squared(self, const double* here, const double* there) noexcept:
        cdef double apart, total = 0
        cdef Py_ssize_t axis
        for axis in range(self.axes):
            apart = here[axis] - there[axis]
            if self.is_wrapped and self.wraps[axis]:
                apart = fmod(fabs(apart), self.wraps[axis])
                apart = min(apart, self.wraps[axis] - apart)
            total += apart * apart
        return total

    cdef inline bint _read(self, entity, double* out) except -1:
        cdef Slot* slot
        cdef Py_ssize_t index
        if not has_type(<PyObject*>entity, <PyObject*>self.cls):
            return False
        for index in range(self.count):
            slot = &self.slots[index]
            if slot.shape == FLOAT:
                if not read_number(peek(entity, slot.offset), out):
                    return False
            elif slot.shape == OTHER or not read_vector(&slot.vector, peek(entity, slot.offset), out):
                return False
            out += slot.width
        return True

    cdef bint _read_centre(self, position, double* out) except -1:
        cdef Slot* first = &self.slots[0]
        cdef Py_ssize_t axis
        if type(position) is tuple and len(<tuple>position) == self.axes:
            for axis in range(self.axes):
                if not read_number(tuple_item(<PyObject*>position, axis), out + axis):
                    return False
        elif self.count != 1 or first.shape != VECTOR:
            return False
        elif not read_vector(&first.vector, <PyObject*>position, out):
            return False
        return isfinite(self._squared(out, out))

    cdef int _copy(self, list axes, double* out) except -1:
        cdef Py_ssize_t axis
        for axis in range(self.axes):
            out[axis] = axes[axis]
        return 0
