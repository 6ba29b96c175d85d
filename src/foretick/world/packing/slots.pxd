# Inline C that reads and writes an object's slots by their offsets. It has no module of its own.
#
# A float or vector that only one slot holds is written over, since nobody can see that happen.
#
# That, reading an int's digit and making a named tuple rest on how CPython lays its objects out,
# which no version promises. They are done only where `layout_is_known`. Any other build takes the
# public API, at some cost in speed. Before adding a version, read its `PyTupleObject`,
# `PyBytesObject`, `PyFloatObject` and `PyLongObject` for new fields, such as a cached hash.

from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from cpython.sequence cimport PySequence_ITEM
from cpython.tuple cimport PyTuple_New

from foretick.world.native cimport word

cdef extern from *:
    """
    #include <structmember.h>
    #define slot_offset(descriptor) (((PyMemberDescrObject *)(descriptor))->d_member->offset)
    #define is_slot(descriptor) Py_IS_TYPE(descriptor, &PyMemberDescr_Type)
    #define allocate(cls, items) (((PyTypeObject *)(cls))->tp_alloc((PyTypeObject *)(cls), items))
    #define has_type(object, cls) ((PyObject *)Py_TYPE(object) == (cls))
    #define round_to_even(number) (((number) + 6755399441055744.0) - 6755399441055744.0)
    #ifdef __GNUC__
    #define usually(condition) __builtin_expect(!!(condition), 1)
    #else
    #define usually(condition) (condition)
    #endif
    #if PY_VERSION_HEX < 0x030F0000 && CYTHON_COMPILING_IN_CPYTHON && !defined(Py_GIL_DISABLED)
    #define layout_is_known 1
    #define is_unshared(object) (Py_REFCNT(object) == 1)
    #define overwrite_float(object, value) (((PyFloatObject *)(object))->ob_fval = (value))
    #else
    #define layout_is_known 0
    #define is_unshared(object) 0
    #define overwrite_float(object, value) ((void)0)
    #endif
    #if !layout_is_known
    #define is_compact(value) 0
    #define compact_in(value) 0
    #elif PY_VERSION_HEX < 0x030C0000
    #define is_compact(value) ((size_t)(Py_SIZE(value) + 1) < 3)
    #define compact_in(value) (Py_SIZE(value) * (Py_ssize_t)((PyLongObject *)(value))->ob_digit[0])
    #else
    #define is_compact(value) PyUnstable_Long_IsCompact((PyLongObject *)(value))
    #define compact_in(value) PyUnstable_Long_CompactValue((PyLongObject *)(value))
    #endif
    #if layout_is_known && PY_VERSION_HEX >= 0x030E0000
    #define forget_tuple_hash(values) (((PyTupleObject *)(values))->ob_hash = -1)
    #else
    #define forget_tuple_hash(values) ((void)0)
    #endif
    """
    const bint layout_is_known
    Py_ssize_t slot_offset(object descriptor)
    bint is_slot(object descriptor)
    object allocate(object cls, Py_ssize_t items)
    void overwrite_float(PyObject* value, double number)  # only if it `is_unshared`
    void forget_tuple_hash(object values)  # `allocate` leaves 0 there, which 3.14 takes for the hash
    bint has_type(PyObject* value, PyObject* cls)
    double round_to_even(double number)  # by adding 1.5 * 2**52
    bint is_unshared(PyObject* value)
    PyObject* Py_True
    PyObject* Py_False  # `<PyObject*>False` would be a null pointer
    bint usually(bint condition)
    bint is_compact(PyObject* value)
    Py_ssize_t compact_in(PyObject* value)
    long long read_long "PyLong_AsLongLongAndOverflow"(PyObject* value, int* overflow)
    bint is_int "PyLong_CheckExact"(PyObject* value)
    bint is_float "PyFloat_CheckExact"(PyObject* value)
    double float_in "PyFloat_AS_DOUBLE"(PyObject* value)
    Py_ssize_t tuple_size "PyTuple_GET_SIZE"(PyObject* value)
    PyObject* tuple_item "PyTuple_GET_ITEM"(PyObject* value, Py_ssize_t index)
    void fill_tuple "PyTuple_SET_ITEM"(object values, Py_ssize_t index, PyObject* stolen)

cdef enum Shape:
    END, FLOAT, INT, BOOL, VECTOR, OTHER, LARGE  # an array of slots ends with a zeroed one

cdef enum Rounding:
    FLOAT32, BINARY_STEP, STEP  # a power of two needs no division

cdef enum:
    MAX_PARTS = 4

cdef struct Vector:
    PyObject* cls  # borrowed from the layout
    Py_ssize_t size
    Py_ssize_t inline_at  # see `vectors.py`
    bint is_bare_tuple

cdef struct Scale:
    double floor, ceiling  # a float between these needs no clamping or wrapping
    double step, per_step, times, over

cdef struct Slot:
    Shape shape
    Rounding rounding
    Py_ssize_t offset, column, width
    Py_ssize_t alike  # how many floats in a row, from this one, are declared as it is
    Scale scale
    double wrap, largest
    word low, high
    bint smooth, mutable, is_text
    PyObject** recent  # see `wide_fields.pxd`
    Vector vector


cdef inline Py_ssize_t offset_of(object cls, str name) except -1:
    descriptor = getattr(cls, name)
    if not is_slot(descriptor):
        raise TypeError(f"{cls.__name__}.{name} is hidden by another attribute of that name")
    return slot_offset(descriptor)


cdef inline PyObject* peek(object record, Py_ssize_t offset) noexcept:
    return (<PyObject**>(<char*><PyObject*>record + offset))[0]


cdef inline void poke(object record, Py_ssize_t offset, object value) noexcept:
    cdef PyObject* old = peek(record, offset)
    Py_INCREF(value)
    (<PyObject**>(<char*><PyObject*>record + offset))[0] = <PyObject*>value
    Py_XDECREF(old)


cdef inline void poke_if_new(object record, Py_ssize_t offset, PyObject* value) noexcept:
    if peek(record, offset) != value:
        poke(record, offset, <object>value)


cdef inline int poke_float(object record, Py_ssize_t offset, double number) except -1:
    cdef PyObject* old = peek(record, offset)
    if old != NULL and is_float(old) and is_unshared(old):
        overwrite_float(old, number)
    else:
        poke(record, offset, number)
    return 0


cdef inline bint read_int(PyObject* value, word* out) noexcept:
    cdef int overflow = 0
    if value == NULL or not is_int(value):
        return False
    out[0] = compact_in(value) if is_compact(value) else read_long(value, &overflow)
    return not overflow


cdef inline bint read_number(PyObject* value, double* out) noexcept:
    """False unless the value is exactly a float, or an int of at most 64 bits."""
    cdef word whole = 0
    if value == NULL or not (is_float(value) or read_int(value, &whole)):
        return False
    out[0] = float_in(value) if is_float(value) else <double>whole
    return True


cdef inline int poke_int(object record, Py_ssize_t offset, word number) except -1:
    cdef word held = 0
    if not read_int(peek(record, offset), &held) or held != number:
        poke(record, offset, number)
    return 0


cdef inline int describe_vector(Vector* vector, object form) except -1:
    cls = form.cls
    vector.cls, vector.size, vector.inline_at = <PyObject*>cls, form.size, form.inline_at
    vector.is_bare_tuple = form.is_bare_tuple
    return 0


cdef inline double* coordinates_in(const Vector* vector, PyObject* value) noexcept:
    return <double*>(<char*>value + vector.inline_at)


cdef inline bint read_vector(const Vector* vector, PyObject* value, double* parts) except -1:
    """False unless the value is of exactly the declared class, and holds floats."""
    cdef Py_ssize_t axis
    if value == NULL or not has_type(value, vector.cls):
        return False
    if vector.inline_at:
        for axis in range(vector.size):
            parts[axis] = coordinates_in(vector, value)[axis]
        return True
    if vector.is_bare_tuple:
        if tuple_size(value) != vector.size:
            return False
        for axis in range(vector.size):
            if not is_float(tuple_item(value, axis)):
                return False
            parts[axis] = float_in(tuple_item(value, axis))
        return True
    return read_items(vector, <object>value, parts)


cdef inline bint read_items(const Vector* vector, object value, double* parts) except -1:
    cdef Py_ssize_t axis
    if len(value) != vector.size:
        return False
    for axis in range(vector.size):
        part = PySequence_ITEM(value, axis)
        if not is_float(<PyObject*>part):
            return False
        parts[axis] = float_in(<PyObject*>part)
    return True


cdef inline int poke_vector(object record, const Slot* slot, const double* parts) except -1:
    cdef const Vector* vector = &slot.vector
    cdef PyObject* old = peek(record, slot.offset)
    cdef Py_ssize_t axis
    if vector.inline_at and old != NULL and has_type(old, vector.cls) and is_unshared(old):
        for axis in range(vector.size):
            coordinates_in(vector, old)[axis] = parts[axis]
        return 0
    poke(record, slot.offset, new_vector(vector, parts))
    return 0


cdef inline object new_vector(const Vector* vector, const double* parts):
    cdef bint is_filled_in = layout_is_known and vector.is_bare_tuple
    cdef Py_ssize_t axis
    if is_filled_in:
        values = allocate(<object>vector.cls, vector.size)
        forget_tuple_hash(values)
    else:
        values = PyTuple_New(vector.size)
    for axis in range(vector.size):
        part = <object>parts[axis]
        Py_INCREF(part)
        fill_tuple(values, axis, <PyObject*>part)
    if is_filled_in or has_type(<PyObject*>values, vector.cls):
        return values
    return (<object>vector.cls)(*values)
