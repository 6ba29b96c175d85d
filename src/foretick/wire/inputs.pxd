import cython

cimport foretick.wire.bits as bits
from foretick.wire.bits cimport Reader, Writer
from foretick.wire.codebook cimport Dictionary
from foretick.wire.row_delta cimport RowCodec
from foretick.world.native cimport word

cdef int _HELD_BITS, _TICK_BITS, _ERA_BITS, _SLOT_BITS, _SERIAL_BITS
cdef word _MAX_INPUTS, _MAX_ACCEPTED
cdef double _HELD_UNIT_S


@cython.final
@cython.no_gc
cdef class Batch:
    cdef public word slot, serial, era, newest
    cdef public double held_s
    cdef public list earlier, stamps, rows


@cython.locals(later=word, tick=word)
cpdef write_batch(Writer out, Batch batch, Dictionary dictionary)

@cython.locals(place=Py_ssize_t, gapped=bint, codec=RowCodec, changed=bint)
cpdef write_inputs(Writer out, stamps, list rows, word near, Dictionary dictionary)

@cython.locals(source=Reader, batch=Batch, dictionary=Dictionary, earlier=word, _=word)
cpdef Batch read_batch(
    bytes data, list dictionaries, word tick, word player_id, word known_tick, word known_stamp
)

@cython.locals(count=word, stamp=word, gapped=bint, codec=RowCodec, changed=bint, place=word)
cpdef read_inputs(
    Reader source, Batch batch, Dictionary dictionary, word player_id, word known_stamp
)
