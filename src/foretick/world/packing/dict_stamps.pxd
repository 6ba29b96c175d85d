# Inline C that tells whether a dict has been written to, without reading its items. It has no
# module of its own.
#
# A dict's *stamp* changes whenever the dict does, and is 0 where that cannot be known. Python 3.11
# keeps such a number in each dict. Later ones call a watcher instead, which here counts the writes
# by address. Dicts that share a counter only cost each other a comparison.

from cpython.ref cimport PyObject

from foretick.world.native cimport word
from foretick.world.values.tracker cimport Tracker

cimport foretick.world.packing.slots  # for `layout_is_known`

cdef extern from *:
    """
    #if !layout_is_known
    #define dict_stamp(dict) 0
    #define watch_dict(dict) 0
    #elif PY_VERSION_HEX < 0x030C0000
    #define dict_stamp(dict) ((int64_t)((PyDictObject *)(dict))->ma_version_tag)
    #define watch_dict(dict) 1
    #else
    static int64_t foretick_writes[4096];
    #define writes_to(dict) foretick_writes[((size_t)(dict) >> 4 ^ (size_t)(dict) >> 16) & 4095]
    #define dict_stamp(dict) (writes_to(dict) + 1)
    static int foretick_on_write(PyDict_WatchEvent event, PyObject *dict, PyObject *key, PyObject *item) {
        writes_to(dict)++;
        return 0;
    }
    static int watch_dict(PyObject *dict) {
        static int watcher = -2;
        if (watcher == -2) watcher = PyDict_AddWatcher(foretick_on_write);
        if (watcher >= 0 && PyDict_Watch(watcher, dict) == 0) return 1;
        PyErr_Clear();  /* An interpreter has room for only a few watchers. */
        return 0;
    }
    #endif
    """
    word dict_stamp(PyObject* values)
    bint watch_dict(PyObject* values)  # the stamp means nothing unless this has succeeded
    bint is_dict "PyDict_CheckExact"(PyObject* value)


cdef inline bint is_untouched(Tracker tracker, PyObject* value) except -1:
    """As `Tracker.unchanged`, but a dict that has a stamp is judged by that alone."""
    if value != <PyObject*>tracker.value:
        return False
    if tracker.stamp:
        return tracker.stamp == dict_stamp(value)
    if not tracker.unchanged(<object>value):
        return False
    stamp(tracker)
    return True


cdef inline void stamp(Tracker tracker) noexcept:
    """The tracker must be up to date. A stamp says nothing of lists and the like inside a dict."""
    cdef PyObject* value = <PyObject*>tracker.value
    if is_dict(value) and tracker.form.is_flat and watch_dict(value):
        tracker.stamp = dict_stamp(value)
