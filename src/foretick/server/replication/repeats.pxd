import cython

from foretick.world.native cimport word

cdef word _SPARE_COPIES, _LONGEST_RUN, _REMEMBERED_SNAPSHOTS, _WORTHWHILE_BITS
cdef double _BRIEF_FOR_S


@cython.final
@cython.no_gc
cdef class Repeats:
    cdef word _longest_run, _since_run, _since_cheap, _self_contained_tick
    cdef double _brief_for_ticks

    cdef void on_lost(self, word run) noexcept
    @cython.locals(is_cheap=bint)
    cdef void on_sent(self, word tick, bint is_brief, word savable_bits) noexcept
    @cython.locals(copies=word, is_due=bint)
    cdef word copies(self, word tick) noexcept
