import cython

cimport foretick.world.native as native
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.huffman cimport Code
from foretick.world.native cimport word, word_span, words_t

cdef Py_ssize_t _GROUP
cdef word _SHORT_KEYS, _LOWEST_SHORT_KEY, _MOST_TRIED_LINKS, _ZERO, _EXACT, _SIZES
cdef int _IS_FLOAT, _HAS_TWO_VALUES
cdef double _WHOLE, _FAR


@cython.final
cdef class RowCodec:
    cdef readonly Py_ssize_t width
    cdef Py_ssize_t _groups, _first_code
    cdef int[::1] _short
    cdef readonly object counts
    cdef word _carried_ints, _carried_floats
    cdef word[::1] _expected, _linear, _floats, _low, _high, _links
    cdef readonly word[::1] gains, spent
    cdef readonly object layout
    cdef readonly list codes, linear, links
    cdef readonly dict link_gains

    @cython.locals(trained=list, index=Py_ssize_t, code=Code, start=Py_ssize_t, key=word, column=Py_ssize_t)
    cdef _index_short_keys(self)
    cpdef word carried_columns(self, word span) noexcept
    cpdef int enter(self, Py_ssize_t context) noexcept
    cdef Py_ssize_t _mask_code(self, Py_ssize_t group) noexcept
    cdef Py_ssize_t _value_code(self, Py_ssize_t column, word expected) noexcept

    cpdef int expect(self, bytes row) except -1
    @cython.locals(expected=word_span, column=Py_ssize_t)
    cdef int expect_words(self, words_t words) except -1
    @cython.locals(expected=word_span, part=Py_ssize_t, column=Py_ssize_t, last=word)
    cdef words_t expect_after(self, words_t words, words_t earlier, word span, word elapsed) except NULL
    @cython.locals(expected=word_span)
    cpdef bint is_expected(self, bytes row) except -1
    @cython.locals(link=Py_ssize_t, column=Py_ssize_t, other=Py_ssize_t, value=word)
    cpdef int expect_input(self, bytes input_row) except -1
    cpdef bytes expected(self)
    @cython.locals(now=double, before=double, guess=double, nearest=word)
    cdef word _extrapolate(
        self, Py_ssize_t column, word last, word earlier, word elapsed, word span
    ) except? -1

    @cython.locals(differing=word, group=Py_ssize_t, mask=word, first=Py_ssize_t, column=Py_ssize_t)
    cdef bint write(self, Writer out, words_t words, words_t expected) except -1
    cpdef bint write_against(self, Writer out, bytes row, bytes base) except -1
    @cython.locals(bits=word, floats=word_span, column=Py_ssize_t)
    cdef word distance(self, words_t words, words_t expected) except -1
    @cython.locals(index=Py_ssize_t, packed=word)
    cpdef inline int write_key(self, Writer out, Py_ssize_t group, word key) except -1
    cdef int _write_long_key(self, Writer out, Py_ssize_t index, word key) except -1
    @cython.locals(index=Py_ssize_t, block=int)
    cpdef inline int write_value(self, Writer out, Py_ssize_t column, word value, word expected) except -1
    @cython.locals(
        is_float=int, is_whole=bint, residual=word, size=word, extra=int, rank=word, symbol=word, packed=word
    )
    cdef inline int _write_residual(self, Writer out, Py_ssize_t index, int block, word value, word expected) except -1
    cdef inline int _short_key(self, int block, word key) except -1
    @cython.locals(code=Code)
    cdef bint _write_symbol(self, Writer out, Py_ssize_t index, word key) except -1
    @cython.locals(column=Py_ssize_t, guess=word)
    cdef survey(self, words_t last, words_t earlier, word span, word elapsed, words_t words)
    @cython.locals(count=Py_ssize_t, inputs=words_t, column=Py_ssize_t, other=Py_ssize_t, gain=word)
    cdef survey_input(self, words_t words, bytes input_row)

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

cdef word _residual(bint is_whole, word value, word expected) noexcept

@cython.locals(is_whole=bint, size=word)
cdef word _rough_bits(word is_float, word value, word expected) noexcept

cdef bint _is_whole(double number) noexcept

@cython.locals(number=double)
cdef word _nearest_whole(word expected) noexcept
