import cython

from foretick.wire.baseline cimport TableDiff
from foretick.wire.row_delta cimport RowCodec
from foretick.wire.steady cimport SteadyEncoder


@cython.final
cdef class Codebook:
    cdef readonly object schema
    cdef readonly list codecs, tables, events, event_defaults
    cdef readonly RowCodec first_input, next_input
    cdef readonly TableDiff diff
    cdef readonly SteadyEncoder steady
    cdef readonly list event_tails
    cdef readonly Py_ssize_t present_tables
    cdef readonly bytes input_default
