# The C half of cell_lookup.py. It has no extension module of its own.

cdef extern from *:
    """
    /* An int of more than one digit is outside every grid. Like any other value, it gives -1. */
    static CYTHON_INLINE Py_ssize_t foretick_coordinate(PyObject *part) {
        if (!PyLong_CheckExact(part)) return -1;
    #if PY_VERSION_HEX < 0x030C0000
        if (Py_SIZE(part) == 1) return ((PyLongObject *)part)->ob_digit[0];
        return Py_SIZE(part) ? -1 : 0;
    #else
        if (!PyUnstable_Long_IsCompact((PyLongObject *)part)) return -1;
        return PyUnstable_Long_CompactValue((PyLongObject *)part);
    #endif
    }
    static CYTHON_INLINE Py_ssize_t foretick_cell_number(
        PyObject *key, Py_ssize_t axes, size_t size_x, size_t size_y, size_t size_z
    ) {
        int is_tuple = PyTuple_CheckExact(key);
        size_t x, y, z;  /* Being unsigned, a negative one is too large. */
        if (axes != (is_tuple ? PyTuple_GET_SIZE(key) : 1) || axes < 1) return -1;
        x = foretick_coordinate(is_tuple ? PyTuple_GET_ITEM(key, 0) : key);
        y = axes > 1 ? foretick_coordinate(PyTuple_GET_ITEM(key, 1)) : 0;
        z = axes > 2 ? foretick_coordinate(PyTuple_GET_ITEM(key, 2)) : 0;
        if (x >= size_x || y >= size_y || z >= size_z) return -1;
        return (Py_ssize_t)((x * size_y + y) * size_z + z);
    }
    static CYTHON_INLINE int foretick_byte_code(PyObject *chunks, size_t cell) {
        PyObject *chunk;
        if (!PyTuple_CheckExact(chunks) || cell / 1024 >= (size_t)PyTuple_GET_SIZE(chunks)) return -1;
        chunk = PyTuple_GET_ITEM(chunks, cell / 1024);
        if (!PyBytes_CheckExact(chunk) || PyBytes_GET_SIZE(chunk) != 1024) return -1;
        return (unsigned char)PyBytes_AS_STRING(chunk)[cell % 1024];
    }
    """
    Py_ssize_t number_of "foretick_cell_number"(
        key, Py_ssize_t axes, size_t size_x, size_t size_y, size_t size_z
    ) noexcept
    int byte_code "foretick_byte_code"(tuple chunks, size_t cell) noexcept
