# Inline C that copies and compares a field of several columns, such as a text or an `int | None`.
# It has no module of its own.
#
# A text of the usual bound has 38 columns. "standard" uses three: its size, and two for its bytes.

from foretick.world.native cimport word
from foretick.world.packing.slots cimport Slot

cdef enum:
    TEXT_BYTES_PER_WORD = 7  # as in kinds.py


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
