import cython

cimport foretick.model.cell_lookup as cell_lookup
from libc.stdint cimport int64_t as word

cdef Py_ssize_t _CHUNK_BITS, _CHUNK_CELLS
cdef object _UNWRITTEN
cdef list _NOTHING_WRITTEN


@cython.final
cdef class CellCodec:
    cdef readonly object kind
    cdef word _low, _high
    cdef bint _is_int
    cdef double _times, _over
    cdef list byte_values
    cdef dict _codes

    cpdef value(self, word code)
    cpdef word code(self, value) except -1
    @cython.locals(word="long long")
    cdef _decode(self, word code)
    @cython.locals(word="long long", is_plain=bint)
    cdef word _encode(self, value) except -1


@cython.locals(size=Py_ssize_t, place=Py_ssize_t, code="unsigned long long", byte="unsigned char")
cpdef word code_at(bytes chunk, Py_ssize_t cell) except -1

@cython.locals(place=Py_ssize_t, is_small=bint)
cpdef bytes with_codes(bytes chunk, list cells, list codes)

@cython.locals(cell=Py_ssize_t, is_small=bint)
cpdef list differing_cells(bytes chunk, bytes other, Py_ssize_t most)


cdef class Cells:
    cdef tuple _shape, _chunks, _before
    cdef Py_ssize_t _axes, _size_x, _size_y, _size_z
    cdef CellCodec _codec
    cdef object _fill
    cdef list _written

    @cython.final
    cdef _reset(self, tuple shape, CellCodec codec, tuple chunks)
    @cython.final
    @cython.locals(number=Py_ssize_t, place=Py_ssize_t, written=list)
    cdef _read_any(self, Py_ssize_t cell)
    @cython.final
    @cython.locals(code=int)
    cdef inline _read(self, Py_ssize_t cell)
    @cython.final
    @cython.locals(written=list)
    cdef _write(self, Py_ssize_t cell, value)
    @cython.final
    @cython.locals(values=list, place=Py_ssize_t, cell=Py_ssize_t, step=Py_ssize_t, _=Py_ssize_t)
    cdef _write_region(self, key, value)
    @cython.final
    @cython.locals(chunks=list, number=Py_ssize_t)
    cdef tuple _settle(self, CellCodec codec)
    @cython.final
    cdef _take_codec(self, CellCodec codec)
    @cython.final
    @cython.locals(cell=Py_ssize_t, cells=list, codes=list)
    cdef bytes _edited(self, bytes chunk, list written, Py_ssize_t number)
    @cython.locals(twin=Cells)
    cpdef copy(self)
    @cython.final
    cdef bint _equals(self, Cells other) except -1


@cython.locals(number=Py_ssize_t)
cdef list _differing(tuple chunks, tuple others)

cpdef tuple settle(Cells grid, CellCodec codec)
cpdef CellCodec codec_of(Cells grid)
cpdef bint still_holds(Cells grid, tuple chunks) except -1
@cython.locals(grid=Cells)
cpdef grid_of(CellCodec codec, tuple shape, tuple chunks, tuple before=*)
