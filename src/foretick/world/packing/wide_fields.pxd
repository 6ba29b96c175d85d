# Inline C that copies and compares a field of several columns, such as a text or an `int | None`.
# It has no module of its own.
#
# A text of the usual bound has 38 columns. "standard" uses three: its size, and two for its bytes.
#
# Only Python can pack such a value. So a slot has a table of `recent` ones, at places that their
# addresses give: each is None, or a pair of the value's words and the value.

from cpython.ref cimport PyObject

from foretick.world.native cimport word
from foretick.world.packing.row_pool cimport words_in
from foretick.world.packing.slots cimport END, Slot, peek, tuple_item

cdef enum:
    TEXT_BYTES_PER_WORD = 7  # as in kinds.py
    RECENT = 512  # a power of two


cdef inline size_t used_width(const Slot* slot, const word* value, const word* other) noexcept:
    """How many columns two values of a field can differ in. After a text's bytes come zeros."""
    cdef size_t size, width = slot.width
    if not slot.is_text:
        return width
    size = max(<size_t>value[0], <size_t>other[0])
    return min(width, 2 + size // TEXT_BYTES_PER_WORD)


cdef inline void copy_value(const Slot* slot, const word* value, volatile word* out) noexcept:
    """`out` holds an older value of the field. `volatile` keeps the loop from becoming a call."""
    cdef size_t place
    for place in range(used_width(slot, value, <const word*>out)):
        out[place] = value[place]


cdef inline bint is_same_value(const Slot* slot, const word* value, const word* other) noexcept:
    cdef size_t place
    for place in range(used_width(slot, value, other)):
        if value[place] != other[place]:
            return False
    return True


cdef inline Py_ssize_t recent_place(PyObject* value) noexcept:
    return (<size_t>value >> 4 ^ <size_t>value >> 13) & RECENT - 1


cdef inline const word* recent_words(object record, const Slot* slot) noexcept:
    """The words of the value in a field that cannot change in place, if it was packed lately."""
    cdef PyObject* value = peek(record, slot.offset)
    cdef PyObject* found = slot.recent[recent_place(value)]
    if found == <PyObject*>None or tuple_item(found, 1) != value:
        return NULL
    return words_in(tuple_item(found, 0))


cdef inline bint copy_recent(object record, const Slot* slot, word* row) noexcept:
    """Copies the words of these slots. False if a value was not packed lately."""
    cdef const word* packed
    while slot.shape != END:
        packed = recent_words(record, slot)
        if packed == NULL:
            return False
        copy_value(slot, packed, row + slot.column)
        slot += 1
    return True


cdef inline bint has_others_of(object record, const Slot* slot, const word* row) noexcept:
    """Whether these slots are known to hold what the row does."""
    cdef const word* packed
    while slot.shape != END:
        packed = recent_words(record, slot)
        if packed == NULL or not is_same_value(slot, packed, row + slot.column):
            return False
        slot += 1
    return True
