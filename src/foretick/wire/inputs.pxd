import cython

cimport foretick.wire.bits as bits
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.codebook cimport Codebook
from foretick.wire.row_delta cimport RowCodec
from foretick.world.native cimport word

cdef int _HELD_BITS, _TICK_BITS, _SLOT_BITS, _SERIAL_BITS
cdef word _MAX_INPUTS, _MAX_ACCEPTED
cdef double _HELD_UNIT_S


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class InputPacket:
    cdef public word slot, serial, newest, since
    cdef public double held_s
    cdef public list earlier, stamps, rows


cpdef write_input_packet(Writer out, InputPacket packet, Codebook codebook)

@cython.locals(later=word, tick=word, spacing=word, is_even=bint)
cdef _write_earlier(Writer out, InputPacket packet)

@cython.locals(place=Py_ssize_t, gapped=bint, codec=RowCodec, changed=bint)
cpdef write_inputs(Writer out, stamps, list rows, word near, Codebook codebook)

@cython.locals(source=Reader, packet=InputPacket, codebook=Codebook, has_accepted=bint)
cpdef InputPacket read_input_packet(
    bytes data, list codebooks, word tick, word player_id, word known_tick, word known_stamp
)

@cython.locals(earlier=word, spacing=word, _=word)
cdef _read_earlier(Reader source, InputPacket packet, word known_tick)

@cython.locals(count=word, stamp=word, gapped=bint, codec=RowCodec, changed=bint, place=word)
cpdef read_inputs(
    Reader source, InputPacket packet, Codebook codebook, word player_id, word known_stamp
)
