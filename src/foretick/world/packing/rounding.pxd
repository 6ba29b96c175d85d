# Inline C that rounds fields as `model.numbers` does. It has no module of its own.

from cpython.ref cimport PyObject
from libc.math cimport fabs, fmod
from libc.string cimport memcmp

from foretick.world.native cimport float32_value, float32_word, word
from foretick.world.packing.slots cimport *


cdef inline bint identical(double a, double b) noexcept:
    return memcmp(&a, &b, sizeof(double)) == 0  # unlike ==, this tells -0.0 from 0.0


cdef inline double float_value(const Slot* slot, word number) noexcept:
    if slot.rounding == FLOAT32:
        return float32_value(number)
    if slot.rounding == BINARY_STEP:
        return number * slot.scale.step
    return number * slot.scale.times / slot.scale.over


cdef inline double round_inside(
    const Scale* scale, Rounding rounding, double number, word* out
) noexcept:
    """Stores the word of a number between the scale's floor and ceiling, and returns its value."""
    if rounding == FLOAT32:
        out[0] = float32_word(number)
        return <double><float>number + 0.0
    if rounding == BINARY_STEP:
        number = round_to_even(number * scale.per_step)
        out[0] = <word>number
        return number * scale.step
    number = round_to_even(number / scale.step)
    out[0] = <word>number
    return number * scale.times / scale.over


cdef inline bint round_float(const Slot* slot, double* number, word* out) noexcept:
    """Rounds the number in place and stores its word, unless it is NaN or nearly overflows."""
    if slot.scale.floor <= number[0] <= slot.scale.ceiling:
        number[0] = round_inside(&slot.scale, slot.rounding, number[0], out)
        return True
    if not fabs(number[0]) < slot.largest:
        return False
    if slot.wrap != 0:
        number[0] = fmod(number[0], slot.wrap)
        if number[0] < 0:
            number[0] += slot.wrap
    round_inside(&slot.scale, slot.rounding, number[0], out)
    if out[0] > slot.high:
        out[0] = 0 if slot.wrap != 0 else slot.high
    elif out[0] < slot.low:
        out[0] = slot.low
    number[0] = float_value(slot, out[0])
    return True


cdef inline bint round_scalars(object record, Slot* slot, word* row) noexcept:
    """Settles numbers and bools into the row. False if one needs more care."""
    cdef PyObject* value
    cdef word* out
    cdef Slot* end
    while slot.shape != END:
        out, end = row + slot.column, slot + slot.alike
        if slot.shape != FLOAT:
            value, end = peek(record, slot.offset), slot + 1
            slot += read_whole(slot, value, out)
        # A constant in each call gives each rounding a loop of its own, with no branch in it.
        elif slot.rounding == FLOAT32:
            slot = round_alike(record, slot, end, out, FLOAT32)
        elif slot.rounding == BINARY_STEP:
            slot = round_alike(record, slot, end, out, BINARY_STEP)
        else:
            slot = round_alike(record, slot, end, out, STEP)
        if not usually(slot == end):
            return False
    return True


cdef inline bint has_scalars_of(object record, const Slot* slot, const word* row) noexcept:
    """Whether the numbers and bools are just what the row would load, and so need no rounding."""
    cdef PyObject* value
    cdef word whole = 0
    while slot.shape != END:
        value = peek(record, slot.offset)
        if slot.shape != FLOAT:
            if not read_whole(slot, value, &whole) or whole != row[slot.column]:
                return False
        elif value == NULL or not is_float(value):
            return False
        elif not identical(float_in(value), float_value(slot, row[slot.column])):
            return False
        slot += 1
    return True


cdef inline bint read_whole(const Slot* slot, PyObject* value, word* out) noexcept:
    if slot.shape == INT:
        return read_int(value, out) and slot.low <= out[0] <= slot.high
    out[0] = value == Py_True
    return slot.shape == BOOL and (value == Py_True or value == Py_False)


cdef inline Slot* round_alike(
    object record, Slot* slot, Slot* end, word* out, Rounding rounding
) noexcept:
    cdef Scale scale = slot.scale
    cdef PyObject* value
    cdef double number
    while slot != end:
        value = peek(record, slot.offset)
        if not usually(value != NULL) or not usually(is_float(value)):
            break
        number = float_in(value)
        if not usually(scale.floor <= number) or not usually(number <= scale.ceiling):
            break
        number = round_inside(&scale, rounding, number, out)
        if usually(is_unshared(value)):
            overwrite_float(value, number)
        elif not identical(number, float_in(value)):
            break
        slot += 1
        out += 1
    return slot


cdef inline bint pack_plain(object record, const Slot* slot, word* out) except -1:
    """Rounds one field in place and stores its words, if it is plainly right."""
    cdef PyObject* value = peek(record, slot.offset)
    cdef double parts[MAX_PARTS]
    cdef double given
    cdef bint changed = False
    cdef Py_ssize_t axis
    if slot.shape == INT or slot.shape == BOOL:
        return read_whole(slot, value, out)
    if slot.shape == FLOAT:
        if not read_number(value, parts) or not round_float(slot, parts, out):
            return False
        if not is_float(value) or not identical(parts[0], float_in(value)):
            poke_float(record, slot.offset, parts[0])
        return True
    if slot.shape != VECTOR or not read_vector(&slot.vector, value, parts):
        return False
    for axis in range(slot.width):
        given = parts[axis]
        if not round_float(slot, parts + axis, out + axis):
            return False
        changed |= not identical(given, parts[axis])
    if changed or (slot.mutable and not is_unshared(value)):
        poke_vector(record, slot, parts)
    return True
