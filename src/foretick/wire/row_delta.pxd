import cython

cimport foretick.world.native as native
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.huffman cimport Code
from foretick.world.native cimport word, word_span, words_t

cdef Py_ssize_t _GROUP
cdef word _SHORT_KEYS, _LOWEST_SHORT_KEY, _MOST_TRIED_LINKS, _ZERO, _EXACT, _SIZES
cdef double _WHOLE, _FAR


@cython.final
cdef class RowCodec:
    cdef readonly object layout
    cdef readonly list codes, linear, links
    cdef readonly dict link_gains
    cdef readonly object counts
    cdef readonly word[::1] gains, spent
    cdef Py_ssize_t _width, _groups, _first_code
    cdef word[::1] _low, _high, _floats, _linear, _expected, _masks, _links
    cdef int[::1] _short, _short_starts
    cdef bint _whole
    cdef word _carried_ints, _carried_floats

    @cython.locals(trained=list, place=Py_ssize_t, code=Code, start=Py_ssize_t, key=word)
    cdef _index_short_keys(self)
    cpdef word carried_columns(self, word span) noexcept
    cpdef int enter(self, Py_ssize_t context) noexcept
    cdef Py_ssize_t _mask_code(self, Py_ssize_t group) noexcept
    cdef Py_ssize_t _value_code(self, Py_ssize_t column, word expected) noexcept

    @cython.locals(width=Py_ssize_t, words=words_t, expected=word_span, column=Py_ssize_t)
    cpdef int expect(self, bytes row) except -1
    @cython.locals(words=words_t, earlier=words_t, part=Py_ssize_t, column=Py_ssize_t)
    cpdef int expect_after(self, bytes row, bytes earlier_row, word span, word elapsed) except -1
    @cython.locals(link=Py_ssize_t, column=Py_ssize_t, other=Py_ssize_t, value=word)
    cpdef int expect_input(self, bytes input_row) except -1
    cpdef bytes expected(self)
    @cython.locals(now=double, before=double, guess=double, nearest=word)
    cdef word _extrapolate(
        self, Py_ssize_t column, word last, word earlier, word elapsed, word span
    ) except? -1

    @cython.locals(
        words=words_t, expected=word_span, differing=word, group=Py_ssize_t, first=Py_ssize_t, mask=word,
        column=Py_ssize_t,
    )
    cpdef bint differs(self, bytes row) except -1
    @cython.locals(words=words_t, group=Py_ssize_t, mask=word, column=Py_ssize_t)
    cpdef int write(self, Writer out, bytes row) except -1
    @cython.locals(differs=bint)
    cpdef bint write_against(self, Writer out, bytes row, bytes base) except -1
    @cython.locals(words=words_t, expected=words_t, bits=word, column=Py_ssize_t)
    cpdef word distance(self, bytes row, bytes base) except -1
    @cython.locals(index=Py_ssize_t, packed=word)
    cpdef int write_key(self, Writer out, Py_ssize_t group, word key) except -1
    cpdef int write_value(self, Writer out, Py_ssize_t column, word value, word expected) except -1
    @cython.locals(symbol=word, size=word, extra=int, residual=word, rank=word, index=Py_ssize_t, packed=word)
    cdef int _write_residual(self, Writer out, Py_ssize_t column, word value, word expected) except -1
    cdef inline int _short_key(self, Py_ssize_t index, word key) except -1
    @cython.locals(code=Code)
    cdef bint _write_symbol(self, Writer out, Py_ssize_t index, word key) except -1
    cdef inline word _residual(self, Py_ssize_t column, word value, word expected) except? -1
    @cython.locals(words=words_t, last=words_t, earlier=words_t, column=Py_ssize_t, guess=word)
    cpdef survey(self, bytes held, bytes earlier_row, word span, word elapsed, bytes row)
    @cython.locals(count=Py_ssize_t, words=words_t, inputs=words_t, column=Py_ssize_t, other=Py_ssize_t, gain=word)
    cpdef survey_input(self, bytes row, bytes input_row)
    @cython.locals(residual=word)
    cdef word _rough_bits(self, Py_ssize_t column, word value, word expected) except -1

    @cython.locals(group=Py_ssize_t, mask=word, column=Py_ssize_t, differs=bint)
    cpdef bint read(self, Reader source, word first_mask) except -1
    cpdef bytes read_against(self, Reader source, bytes base, word id)
    @cython.locals(start=word, code=Code, key=word)
    cpdef word read_key(self, Reader source, Py_ssize_t group) except? -1
    @cython.locals(start=word, code=Code, symbol=word, value=word)
    cpdef word read_value(self, Reader source, Py_ssize_t column, word expected) except? -1
    @cython.locals(whole=word, size=word, rank=word, extra=int, residual=word)
    cdef word _read_residual(
        self, Reader source, Py_ssize_t column, word symbol, word expected
    ) except? -1
    cdef int _group_width(self, Py_ssize_t group) noexcept


@cython.locals(count=int, rest=word, gap=int)
cdef _spell_mask(Writer out, word mask)

@cython.locals(mask=word, place=int, _=word)
cdef word _read_spelled_mask(Reader source) except -1

cdef bint _is_whole(double number) noexcept

@cython.locals(number=double)
cdef word _nearest_whole(word expected) noexcept
