import cython

from foretick.wire.bits cimport Reader, Writer


@cython.locals(out=Writer)
cpdef bytes encode_report(report, newest)

@cython.locals(source=Reader)
cpdef decode_report(bytes data, newest)

cdef _read_change(Reader source, last)
