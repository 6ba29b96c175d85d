# cython: boundscheck=True, wraparound=False
"""Calls libsodium's ChaCha20-Poly1305, in PyNaCl's own copy, with no Python in between.

It also keeps nothing for a key but its 32 bytes, so a server with many clients misses fewer caches.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.string cimport memcpy

from nacl._sodium import ffi, lib

ctypedef unsigned long long length
ctypedef int (*Encrypt)(
    char* out, length* out_size, const char* text, length size, const char* associated,
    length associated_size, const char* unused, const char* nonce, const char* key,
) noexcept nogil
ctypedef int (*Decrypt)(
    char* out, length* out_size, char* unused, const char* text, length size, const char* associated,
    length associated_size, const char* nonce, const char* key,
) noexcept nogil

cdef enum:
    KEY_BYTES = 32
    NONCE_BYTES = 12
    TAG_BYTES = 16


cdef size_t address_of(str name) except 0:
    return int(ffi.cast("uintptr_t", ffi.addressof(lib, name)))


cdef Encrypt encrypt = <Encrypt>address_of("crypto_aead_chacha20poly1305_ietf_encrypt")
cdef Decrypt decrypt = <Decrypt>address_of("crypto_aead_chacha20poly1305_ietf_decrypt")


@cython.final
@cython.no_gc
cdef class SodiumKey:
    """One key, with the methods of `cryptography`'s `ChaCha20Poly1305`. It raises `forged`."""

    cdef char key[KEY_BYTES]
    cdef object forged

    def __cinit__(self, bytes key not None, forged):
        if len(key) != KEY_BYTES:
            raise ValueError(f"A key is {KEY_BYTES} bytes, not {len(key)}.")
        memcpy(self.key, <char*>key, KEY_BYTES)
        self.forged = forged

    def encrypt(self, nonce, bytes text not None, bytes associated not None, /):
        cdef const char* nonce_bytes = checked_nonce(nonce)
        sealed = PyBytes_FromStringAndSize(NULL, len(text) + TAG_BYTES)
        encrypt(
            PyBytes_AS_STRING(sealed), NULL, text, len(text), associated, len(associated), NULL,
            nonce_bytes, self.key,
        )
        return sealed

    def decrypt(self, nonce, bytes sealed not None, bytes associated not None, /):
        cdef const char* nonce_bytes = checked_nonce(nonce)
        if len(sealed) < TAG_BYTES:
            raise self.forged
        text = PyBytes_FromStringAndSize(NULL, len(sealed) - TAG_BYTES)
        if decrypt(
            PyBytes_AS_STRING(text), NULL, NULL, sealed, len(sealed), associated, len(associated),
            nonce_bytes, self.key,
        ):
            raise self.forged
        return text


cdef inline const char* checked_nonce(nonce) except NULL:
    if len(nonce) != NONCE_BYTES:
        raise ValueError(f"A nonce is {NONCE_BYTES} bytes, not {len(nonce)}.")
    return nonce
