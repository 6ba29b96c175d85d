import cython

from foretick.transport.rate_limit cimport TokenBucket

cdef double _SMALL_BYTES, _FIRST_RATE, _LOWEST_RATE, _SAVED_S, _PERIOD_S, _QUEUE_S, _JITTERS, _SILENCE_S
cdef double _HEAVY_LOSS, _FIRST_CUT, _SECOND_CUT, _RESTING, _REST_S, _PROBE, _LEAP
cdef double _QUICKENING, _OUTGROWN, _INFINITY
cdef int _PERIOD_SNAPSHOTS
cdef int _JITTER_SAMPLES


@cython.final
cdef class CongestionControl:
    cdef readonly double per_second, rtt
    cdef readonly bint silent
    cdef bint _limited
    cdef TokenBucket _bucket
    cdef double _max_rate, _answer_by, _floor_rtt, _last_rtt, _jitter, _loss
    cdef double _capacity, _growth, _suspected, _cut_at, _rate_before_cuts, _rtt_at_cut, _resting_rtt
    cdef double _began_at, _least_rtt, _delivered
    cdef int _cuts, _samples, _snapshots

    cpdef begin(self, double rtt, double now)
    @cython.locals(supply=double)
    cpdef refill(self, double now)
    cpdef double allowance(self) noexcept
    cpdef charge(self, double size)
    cpdef mark_limited(self)
    cpdef on_sent(self, double size, double rtt, double now)
    cpdef on_delivered(self, double size)
    cpdef on_lost(self)
    cpdef on_rtt(self, double rtt, double now)
    @cython.locals(delivered=double, busy=double, usual=double)
    cdef _adjust_rate(self, double elapsed, double now)
    @cython.locals(draining=bint, cut=double)
    cdef _back_off(self, double delivered, double now)
    cdef _forget_capacity(self)
    @cython.locals(least=double)
    cdef _shrink(self, double share)
    @cython.locals(rate=double, resting=double)
    cdef _speed_up(self, double now)
    cdef _begin_period(self, double now)
