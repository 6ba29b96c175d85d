# Inline C that reuses the lists of rows that nobody holds any more. It has no module of its own.
#
# Allocating and freeing a row costs more than filling it. Rows still never change as far as anyone
# can tell: one is written over only when a list in the pool is all that holds it.

from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject

from foretick.world.native cimport word
from foretick.world.packing.slots cimport is_unshared, peek, poke

cdef extern from *:
    """
    #define words_in(row) ((const int64_t *)PyBytes_AS_STRING(row))
    #define has_two_holders(object) (layout_is_known && Py_REFCNT(object) == 2)
    static inline int64_t *foretick_reopen(PyObject *row) {
    #if layout_is_known
        _Py_COMP_DIAG_PUSH
        _Py_COMP_DIAG_IGNORE_DEPR_DECLS
        ((PyBytesObject *)row)->ob_shash = -1;
        _Py_COMP_DIAG_POP
    #endif
        return (int64_t *)PyBytes_AS_STRING(row);
    }
    """
    word* reopen "foretick_reopen"(PyObject* row)  # forgets the hash, and gives the words
    bint has_two_holders(PyObject* value)
    PyObject* list_item "PyList_GET_ITEM"(object values, Py_ssize_t index)
    const word* words_in(PyObject* row)
    void fill_list "PyList_SET_ITEM"(object values, Py_ssize_t index, PyObject* stolen)
    bint is_bytes "PyBytes_CheckExact"(PyObject* value)
    Py_ssize_t bytes_size "PyBytes_GET_SIZE"(PyObject* value)

cdef enum:
    MAX_POOLED = 64
    FIRST_FIELD = 2  # of an entity's row, and the likeliest word to have changed


cdef inline list pooled_list(list pool, Py_ssize_t count):
    """A list of `count` items that nothing holds but `pool`, the lists given out lately."""
    cdef Py_ssize_t index
    cdef list rows = None
    for index in range(len(pool)):
        if is_unshared(list_item(pool, index)):
            rows = pool.pop(index)
            break
    if rows is None:
        rows = []
        if len(pool) == MAX_POOLED:
            del pool[0]
    if len(rows) > count:
        del rows[count:]
    elif len(rows) < count:
        rows += [None] * (count - len(rows))
    pool.append(rows)
    return rows


cdef inline bint is_row(PyObject* value, Py_ssize_t width) noexcept:
    return value != NULL and is_bytes(value) and bytes_size(value) == width * 8


cdef inline word* reusable_row(list rows, Py_ssize_t index, Py_ssize_t width) noexcept:
    """The words of a row in a pooled list, if they may be written over."""
    cdef PyObject* row = list_item(rows, index)
    return reopen(row) if is_unshared(row) and is_row(row, width) else NULL


cdef inline word* reusable_held_row(list rows, Py_ssize_t index, Py_ssize_t width) noexcept:
    """The same for a type with large fields, whose `Versions` holds each of its rows too."""
    cdef PyObject* row = list_item(rows, index)
    return reopen(row) if has_two_holders(row) and is_row(row, width) else NULL


cdef inline void clear(word* first, word* end) noexcept:
    """For so few words a call to memset costs more, and a plain loop would be turned into one."""
    cdef volatile word* place = first
    while place < end:
        place[0] = 0
        place += 1


cdef inline bint is_row_of(PyObject* row, const word* words, Py_ssize_t width) noexcept:
    cdef Py_ssize_t column
    if not is_row(row, width):
        return False
    for column in range(FIRST_FIELD, width):
        if words_in(row)[column] != words[column]:
            return False
    return words_in(row)[0] == words[0] and words_in(row)[1] == words[1]


cdef inline void keep_row(
    object entity, Py_ssize_t row_at, list rows, Py_ssize_t index, Py_ssize_t width
) noexcept:
    """The list's row becomes the entity's. If that has not changed, the list takes the old one."""
    cdef PyObject* last = peek(entity, row_at)
    cdef PyObject* row = list_item(rows, index)
    if is_row_of(last, words_in(row), width):
        Py_INCREF(<object>last)
        fill_list(rows, index, last)
        Py_XDECREF(row)
    else:
        poke(entity, row_at, <object>row)
