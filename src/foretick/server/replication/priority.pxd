import cython

cimport foretick.wire.snapshot as snapshots
from foretick.server.replication.acked cimport AckedBaseline
from foretick.server.replication.candidates cimport Candidate, Contest, TableCandidates
from foretick.wire.baseline cimport Baseline
from foretick.wire.bits cimport Writer
from foretick.wire.codebook cimport Codebook
from foretick.wire.snapshot cimport Snapshot
from foretick.world.native cimport word

cdef double _NEAREST, _LEAST_SHARE, _CHEAP_SHARE


@cython.final
cdef class PriorityAccumulator:
    cdef readonly word generation
    cdef AckedBaseline _acked
    cdef Writer _out
    cdef list _tables
    cdef double _markup

    @cython.locals(each=TableCandidates)
    cpdef bint is_streaming(self) except -1
    @cython.locals(
        out=Writer, base=Baseline, contest=Contest, each=TableCandidates, candidates=list, c=Candidate
    )
    cpdef bytes fit(self, Snapshot snapshot, Codebook codebook, double size, dict group_of)
    @cython.locals(each=TableCandidates)
    cdef _select(self, Snapshot snapshot)


@cython.locals(cheap=list, candidate=Candidate, bits=double)
cdef double _choose_cheap(list candidates, double room) except -1

@cython.locals(total=double, candidate=Candidate, c=Candidate, mean=double, inverse_priority=list, spent=double)
cdef double _choose_by_priority(list candidates, double room) except -1
