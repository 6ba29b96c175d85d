import cython

cimport foretick.wire.bits as bits
cimport foretick.world.native as native
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.codebook cimport Codebook
from foretick.wire.row_delta cimport RowCodec
from foretick.world.native cimport word

cdef int _HELD_BITS, _TICK_BITS, _SLOT_BITS
cdef word _MAX_INPUTS, _MAX_ACCEPTED, _MAX_FOLLOWING
cdef double _HELD_UNIT_S


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class InputPacket:
    cdef public word slot, newest, since
    cdef public double held_s
    cdef public list earlier, stamps, rows
    cdef public bytes follows, view_report


@cython.final
@cython.no_gc
cdef class RecentInputs:
    cdef list _rows
    cdef word _stamps[16]

    @cython.locals(last=bytes)
    cpdef bytes add(self, word stamp, bytes row)
    cpdef int prefetch(self, word stamp) except -1
    @cython.locals(place=Py_ssize_t)
    cpdef bytes at(self, word stamp)


cpdef write_input_packet(Writer out, InputPacket packet, Codebook codebook)

@cython.locals(later=word, tick=word, spacing=word, is_even=bint)
cdef _write_earlier(Writer out, InputPacket packet)

@cython.locals(place=Py_ssize_t, gapped=bint, codec=RowCodec, changed=bint)
cpdef write_inputs(Writer out, stamps, list rows, word near, Codebook codebook, bytes follows=*)

@cython.locals(source=Reader, packet=InputPacket, codebook=Codebook, has_accepted=bint)
cpdef InputPacket read_input_packet(
    bytes data, list codebooks, word tick, word player_id, word known_tick, word known_stamp,
    RecentInputs recent=*, bint has_view_report=*,
)

@cython.locals(earlier=word, spacing=word, _=word)
cdef _read_earlier(Reader source, InputPacket packet, word known_tick)

@cython.locals(count=word, stamp=word, row=bytes, gapped=bint, codec=RowCodec, changed=bint, place=word)
cpdef bint read_inputs(
    Reader source, InputPacket packet, Codebook codebook, word player_id, word known_stamp,
    RecentInputs recent=*,
) except -1
