# The C half of native.py. It has no extension module of its own.

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.ref cimport PyObject
from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memcpy, memmove

ctypedef int64_t word
ctypedef unsigned long long unsigned_word
ctypedef const word* words_t
ctypedef word* word_span
ctypedef unsigned_word* unsigned_span
ctypedef int* int_span
ctypedef double* double_span

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define foretick_prefetch(address) ((void)0)
    #define foretick_big_endian(value) _byteswap_uint64(value)
    static __inline int foretick_bit_length(unsigned long long value) {
        unsigned long place;
        return _BitScanReverse64(&place, value) ? (int)place + 1 : 0;
    }
    #else
    #define foretick_prefetch(address) __builtin_prefetch(address)
    #define foretick_big_endian(value) (PY_BIG_ENDIAN ? (value) : __builtin_bswap64(value))
    #define foretick_bit_length(value) (64 - __builtin_clzll((value) | 1) - !(value))
    #endif
    """
    int foretick_bit_length(unsigned long long value) noexcept
    unsigned_word foretick_big_endian(unsigned_word value) noexcept
    void foretick_prefetch(const void* address) noexcept
    char* foretick_item "(char*)PyList_GET_ITEM"(object items, Py_ssize_t place) noexcept
    PyObject** foretick_items "PySequence_Fast_ITEMS"(object items) noexcept
    int foretick_set_slice "PyList_SetSlice"(object items, Py_ssize_t, Py_ssize_t, PyObject*) except -1


# These are C, since a function that Cython can raise from is too long for a compiler to inline.
cdef extern from *:
    """
    static void *foretick_refuse(const char *why) {
        PyErr_SetString(PyExc_IndexError, why);
        return NULL;
    }
    static CYTHON_INLINE const int64_t *foretick_words(PyObject *row, Py_ssize_t width) {
        if (PyBytes_CheckExact(row) && PyBytes_GET_SIZE(row) >= width * 8)
            return (const int64_t *)PyBytes_AS_STRING(row);
        return (const int64_t *)foretick_refuse("the row is too short");
    }
    static CYTHON_INLINE const int64_t *foretick_words_at(PyObject *rows, Py_ssize_t place, Py_ssize_t width) {
        if (PyList_CheckExact(rows) && (size_t)place < (size_t)PyList_GET_SIZE(rows))
            return foretick_words(PyList_GET_ITEM(rows, place), width);
        return (const int64_t *)foretick_refuse("list index out of range");
    }
    static CYTHON_INLINE int64_t foretick_first(const int64_t *words) { return words ? words[0] : -1; }
    #define foretick_row_id(row) foretick_first(foretick_words(row, 1))
    #define foretick_id_at(rows, place) foretick_first(foretick_words_at(rows, place, 1))
    """
    const word* words "foretick_words"(bytes row, Py_ssize_t width) except NULL
    const word* words_at "foretick_words_at"(list rows, Py_ssize_t place, Py_ssize_t width) except NULL
    void* refuse "foretick_refuse"(const char* why) except NULL
    word row_id "foretick_row_id"(bytes row) except? -1
    word id_at "foretick_id_at"(list rows, Py_ssize_t place) except? -1


# Each of these makes its own check of the bounds.
@cython.boundscheck(False)
cdef inline word* first_words(word[::1] items, Py_ssize_t count) except NULL:
    return &items[0] if count <= items.shape[0] else <word*>refuse("the array is too short")


@cython.boundscheck(False)
cdef inline int* first_ints(int[::1] items, Py_ssize_t count) except NULL:
    return &items[0] if count <= items.shape[0] else <int*>refuse("the array is too short")


@cython.boundscheck(False)
cdef inline unsigned_word* first_unsigned(unsigned_word[::1] items, Py_ssize_t count) except NULL:
    return &items[0] if count <= items.shape[0] else <unsigned_word*>refuse("the array is too short")


@cython.boundscheck(False)
cdef inline word* words_from(word[::1] items, Py_ssize_t start, Py_ssize_t count) except NULL:
    if not 0 <= start <= start + count <= items.shape[0]:
        return <word*>refuse("the array is too short")
    return &items[0] + start


@cython.boundscheck(False)
cdef inline int* ints_from(int[::1] items, Py_ssize_t start, Py_ssize_t count) except NULL:
    if not 0 <= start <= start + count <= items.shape[0]:
        return <int*>refuse("the array is too short")
    return &items[0] + start


cdef inline int copy_ints(int[::1] items, int[::1] others, Py_ssize_t start, Py_ssize_t stop) except -1:
    cdef Py_ssize_t count = stop - start
    memmove(ints_from(items, start, count), ints_from(others, start, count), count * sizeof(int))
    return 0


cdef inline int copy_row(word[::1] items, Py_ssize_t start, const word* row, Py_ssize_t width) except -1:
    memcpy(words_from(items, start, width), row, width * sizeof(word))
    return 0


cdef inline bint same_words(const word* words, const word* others, Py_ssize_t start, Py_ssize_t stop) noexcept:
    cdef word differing = 0
    cdef Py_ssize_t place
    for place in range(start, stop):
        differing |= words[place] ^ others[place]
    return not differing


@cython.boundscheck(False)
cdef inline double* first_doubles(double[::1] items, Py_ssize_t count) except NULL:
    return &items[0] if count <= items.shape[0] else <double*>refuse("the array is too short")


cdef inline PyObject** items_from(list items, Py_ssize_t place, Py_ssize_t count) except? NULL:
    if not 0 <= place <= len(items) - count:
        raise IndexError("list index out of range")
    return foretick_items(items) + place


cdef inline bint is_same_at(list rows, Py_ssize_t place, list others, Py_ssize_t other_place) except -1:
    return items_from(rows, place, 1)[0] == items_from(others, other_place, 1)[0]


cdef inline Py_ssize_t same_run(
    list rows, Py_ssize_t place, list others, Py_ssize_t other_place, Py_ssize_t most
) except -1:
    cdef PyObject** ours = items_from(rows, place, most)
    cdef PyObject** theirs = items_from(others, other_place, most)
    cdef Py_ssize_t count = 0
    while count < most and ours[count] == theirs[count]:
        count += 1
    return count


cdef inline Py_ssize_t same_run_by_slots(
    list rows, Py_ssize_t place, list others, const int* slots, Py_ssize_t most
) except -1:
    cdef PyObject** ours = items_from(rows, place, most)
    cdef PyObject** theirs = foretick_items(others)
    cdef Py_ssize_t count = 0, size = len(others)
    while count < most and 0 <= slots[count] < size and ours[count] == theirs[slots[count]]:
        count += 1
    return count


cdef inline Py_ssize_t find_same(
    list rows, Py_ssize_t place, list others, Py_ssize_t start, Py_ssize_t stop
) except -2:
    cdef PyObject* row = items_from(rows, place, 1)[0]
    cdef PyObject** theirs = items_from(others, start, stop - start)
    cdef Py_ssize_t count
    for count in range(stop - start):
        if theirs[count] == row:
            return start + count
    return -1


cdef inline int move_back(list items, Py_ssize_t place, Py_ssize_t to) except -1:
    cdef PyObject** moved = items_from(items, place, max(place, to) - place + 1)
    cdef PyObject* item = moved[0]
    if to > place:
        memmove(moved, moved + 1, (to - place) * sizeof(PyObject*))
        moved[to - place] = item
    return 0


cdef inline int put(list items, Py_ssize_t place, object item) except -1:
    if place == len(items):
        items.append(item)
    else:
        items[place] = item
    return 0


cdef inline int put_range(
    list items, Py_ssize_t place, list others, Py_ssize_t start, Py_ssize_t stop
) except -1:
    cdef Py_ssize_t index
    cdef PyObject* item
    for index in range(start, stop):
        item = items_from(others, index, 1)[0]
        if place == len(items) or items_from(items, place, 1)[0] != item:
            put(items, place, <object>item)
        place += 1
    return 0


cdef inline int truncate(list items, Py_ssize_t count) except -1:
    return foretick_set_slice(items, count, len(items), NULL) if count < len(items) else 0


cdef inline bint is_at(list rows, Py_ssize_t place, word id) except -1:
    return place < len(rows) and id_at(rows, place) == id


cdef inline Py_ssize_t advance_to(list rows, Py_ssize_t place, word id) except -1:
    while place < len(rows) and id_at(rows, place) < id:
        place += 1
    return place


cdef inline Py_ssize_t place_of(list rows, word id) except -2:
    cdef Py_ssize_t low = 0, high = len(rows), middle
    while low < high:
        middle = (low + high) >> 1
        if id_at(rows, middle) < id:
            low = middle + 1
        else:
            high = middle
    return low if is_at(rows, low, id) else -1


cdef inline bint same(bytes row, bytes other) noexcept:
    return row is other or (
        row is not None
        and other is not None
        and PyBytes_GET_SIZE(row) == PyBytes_GET_SIZE(other)
        and memcmp(PyBytes_AS_STRING(row), PyBytes_AS_STRING(other), PyBytes_GET_SIZE(row)) == 0
    )


cdef inline bytes row_from(word[::1] buffer, Py_ssize_t width):
    return PyBytes_FromStringAndSize(<char*>&buffer[0], min(width, buffer.shape[0]) * 8)


cdef inline bytes big_endian(unsigned_word[::1] words, Py_ssize_t size):
    cdef unsigned_word* first = first_unsigned(words, size + 7 >> 3)
    cdef bytes data = PyBytes_FromStringAndSize(NULL, size)
    cdef char* out = PyBytes_AS_STRING(data)
    cdef unsigned_word eight
    cdef Py_ssize_t place
    for place in range(size >> 3):
        eight = foretick_big_endian(first[place])
        memcpy(out + 8 * place, &eight, 8)
    for place in range(size & ~7, size):
        out[place] = first[place >> 3] >> 56 - 8 * (place & 7) & 0xFF
    return data


cdef inline unsigned_word eight_bytes(bytes data, size_t start) noexcept:
    cdef size_t size = PyBytes_GET_SIZE(data), stop = min(start + 8, size), place
    cdef const unsigned char* first = <const unsigned char*>PyBytes_AS_STRING(data)
    cdef unsigned_word eight = 0
    if start >= size:
        return 0
    if size >= 8:
        memcpy(&eight, first + stop - 8, 8)
        eight = foretick_big_endian(eight)
    else:
        for place in range(size):
            eight = eight << 8 | first[place]
    return eight << 8 * (start + 8 - stop)


cdef inline unsigned_word shifted_up(unsigned_word value, int count) noexcept:
    return value << 1 << count - 1


cdef inline word bit(int place) noexcept:
    return (<word>1) << place


cdef inline int bit_length(word value) noexcept:
    return foretick_bit_length(value)


cdef inline word size_of(word value) noexcept:
    return -value if value < 0 else value


cdef inline word floor(double value) noexcept:
    cdef word whole = <word>value
    return whole - (whole > value)


cdef inline double root(double value) noexcept:
    return sqrt(value)


cdef inline double length(double x, double y, double z) noexcept:
    return sqrt(x * x + y * y + z * z)


cdef inline word float32_word(double value) noexcept:
    cdef float single = <float>value
    cdef unsigned int bits
    memcpy(&bits, &single, 4)
    return -<word>(bits & 0x7FFFFFFF) if bits >> 31 else <word>bits


cdef inline double float32_value(word number) noexcept:
    cdef unsigned int bits = <unsigned int>(-number if number < 0 else number)
    cdef float single
    memcpy(&single, &bits, 4)
    return -single if number < 0 else single


cdef inline void prefetch_at(list rows, Py_ssize_t place) noexcept:
    if 0 <= place < len(rows):
        foretick_prefetch(foretick_item(rows, place))
        foretick_prefetch(foretick_item(rows, place) + 56)
        foretick_prefetch(foretick_item(rows, place) + 96)


@cython.boundscheck(False)
cdef inline void prefetch_word(word[::1] items, Py_ssize_t place) noexcept:
    foretick_prefetch(<char*>(<size_t>&items[0] + 8 * place))  # A hint cannot fail.


@cython.boundscheck(False)
cdef inline void prefetch_words(word[::1] items) noexcept:
    cdef Py_ssize_t line
    for line in range(items.shape[0] + 7 >> 3):
        foretick_prefetch(&items[8 * line])
