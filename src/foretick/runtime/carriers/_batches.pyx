# cython: boundscheck=True, wraparound=False
"""`UdpCarrier`'s reads and writes, many datagrams to a system call. Only Linux has the calls."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free

from foretick.world.native cimport foretick_item, foretick_prefetch

import socket
import struct

cdef extern from *:
    """
    #define BATCH 64
    #define READ_BYTES 2048
    #define NAME_BYTES 28
    typedef struct { char *data; size_t size; char *name; unsigned name_size; } Datagram;
    #ifdef __linux__
    #include <errno.h>
    #include <sys/socket.h>
    #define SUPPORTED 1
    /* Returns how many were moved, 0 if the socket would block, or -1 if the first one failed. */
    static int transfer(int descriptor, Datagram *datagrams, int count, int is_sending) {
        struct mmsghdr headers[BATCH];
        struct iovec parts[BATCH];
        int place, moved;
        memset(headers, 0, count * sizeof headers[0]);
        for (place = 0; place < count; place++) {
            parts[place].iov_base = datagrams[place].data;
            parts[place].iov_len = datagrams[place].size;
            headers[place].msg_hdr.msg_iov = parts + place;
            headers[place].msg_hdr.msg_iovlen = 1;
            headers[place].msg_hdr.msg_name = datagrams[place].name;
            headers[place].msg_hdr.msg_namelen = datagrams[place].name_size;
        }
        moved = is_sending ? sendmmsg(descriptor, headers, count, MSG_DONTWAIT)
                           : recvmmsg(descriptor, headers, count, MSG_DONTWAIT, NULL);
        for (place = 0; place < moved; place++) {
            datagrams[place].size = headers[place].msg_len;
            datagrams[place].name_size = headers[place].msg_hdr.msg_namelen;
        }
        return moved < 0 && errno == EAGAIN ? 0 : moved;
    }
    #else
    #define SUPPORTED 0
    static int transfer(int descriptor, Datagram *datagrams, int count, int is_sending) { return 0; }
    #endif
    """
    enum:
        BATCH, READ_BYTES, NAME_BYTES, SUPPORTED

    ctypedef struct Datagram:
        char* data
        size_t size
        char* name
        unsigned name_size

    int transfer(int descriptor, Datagram* datagrams, int count, bint is_sending) noexcept nogil

IS_SUPPORTED = bool(SUPPORTED)

cdef enum:
    MAX_REMEMBERED = 4096  # addresses. A flood from more only makes them be converted again.

# A *name* is an address as the system spells it. Its family and scope are in the machine's byte
# order, and its port in the network's.
cdef object NAME_V4 = struct.Struct("=H2s4s8x")
cdef object NAME_V6 = struct.Struct("=H2s4x16sI")


@cython.final
cdef class SocketBatch:
    """The buffers for one socket's batches, and the names of the addresses that it has met."""

    cdef bint v6
    cdef object from_v6, to_v6
    cdef dict addresses, names
    cdef char* buffer

    def __cinit__(self, bint v6, from_v6, to_v6):
        self.v6, self.from_v6, self.to_v6 = v6, from_v6, to_v6
        self.addresses, self.names = {}, {}
        self.buffer = <char*>PyMem_Calloc(BATCH, READ_BYTES + NAME_BYTES)
        if self.buffer == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.buffer)

    def receive(self, int descriptor, Py_ssize_t most, now, list arrivals not None):
        cdef Datagram datagrams[BATCH]
        cdef int place, count, moved
        while most > 0:
            count = min(most, <Py_ssize_t>BATCH)
            for place in range(count):
                datagrams[place].name = self.buffer + place * (READ_BYTES + NAME_BYTES)
                datagrams[place].data = datagrams[place].name + NAME_BYTES
                datagrams[place].name_size, datagrams[place].size = NAME_BYTES, READ_BYTES
            with nogil:
                moved = transfer(descriptor, datagrams, count, False)
            for place in range(moved):
                data = PyBytes_FromStringAndSize(datagrams[place].data, datagrams[place].size)
                arrivals.append((now, data, self._address_of(datagrams + place)))
            if 0 <= moved < count:
                return
            most -= max(moved, 1)

    def send(self, int descriptor, list outbox not None):
        cdef Datagram datagrams[BATCH]
        cdef list held = []  # what `datagrams` points into
        cdef bytes data, name
        cdef int count = 0
        cdef Py_ssize_t place
        for place in range(len(outbox)):
            look_ahead(outbox, place)
            data, address = outbox[place]
            name = self.names.get(address) or self._name_of(address)
            if name is None:
                continue
            held.append(data)
            held.append(name)
            datagrams[count].data, datagrams[count].size = data, len(data)
            datagrams[count].name, datagrams[count].name_size = name, len(name)
            count += 1
            if count == BATCH:
                send_all(descriptor, datagrams, count)
                count = 0
        send_all(descriptor, datagrams, count)

    cdef object _address_of(self, const Datagram* datagram):
        cdef int half
        name = PyBytes_FromStringAndSize(datagram.name, min(datagram.name_size, <unsigned>NAME_BYTES))
        address = self.addresses.get(name)
        if address is None:
            family, port, ip, *scope = (NAME_V6 if self.v6 else NAME_V4).unpack(name)
            address = socket.inet_ntop(family, ip), int.from_bytes(port, "big")
            if self.v6:
                address = self.from_v6((*address, 0, *scope))
            remember(self.addresses, name, address)
        for half in range(2):  # Whoever looks the address up will hash them.
            foretick_prefetch(half_of(<void*>address, half))
        return address

    cdef bytes _name_of(self, address):
        """`None` if this socket cannot send there, as an IPv4 one cannot to an IPv6 address."""
        family = socket.AF_INET6 if self.v6 else socket.AF_INET
        host, port, *rest = self.to_v6(address) if self.v6 else address
        try:
            parts = family, port.to_bytes(2, "big"), socket.inet_pton(family, host)
        except OSError:
            return None
        name = NAME_V6.pack(*parts, rest[1] if rest else 0) if self.v6 else NAME_V4.pack(*parts)
        remember(self.names, address, name)
        return name


cdef extern from *:
    """
    /* The item of a pair, or NULL if the object is no pair. */
    static inline char *half_of(const void *pair, int place) {
        int is_pair = pair && PyTuple_CheckExact((PyObject *)pair) && Py_SIZE((PyObject *)pair) == 2;
        return is_pair ? (char *)PyTuple_GET_ITEM((PyObject *)pair, place) : NULL;
    }
    """
    char* half_of(const void* pair, int place) noexcept


cdef inline void look_ahead(list outbox, Py_ssize_t place) noexcept:
    """A long outbox has left the CPU's caches. This asks for later entries, then for their parts."""
    cdef int half
    if place + 18 < len(outbox):
        foretick_prefetch(foretick_item(outbox, place + 18))
        for half in range(2):
            foretick_prefetch(half_of(foretick_item(outbox, place + 12), half))
            foretick_prefetch(half_of(half_of(foretick_item(outbox, place + 6), 1), half))


cdef int remember(dict known, key, value) except -1:
    if len(known) >= MAX_REMEMBERED:
        known.clear()
    known[key] = value
    return 0


cdef void send_all(int descriptor, Datagram* datagrams, int count) noexcept:
    """A datagram that fails, for want of a route or of room, is lost. The rest still go."""
    cdef int done = 0
    with nogil:
        while done < count:
            done += max(1, transfer(descriptor, datagrams + done, count - done, True))
