# cython: boundscheck=True, wraparound=False, cdivision=True
"""`packer.Packer` in C: it reads and writes slots by their offsets.

Only values of the expected type and range are handled here. Anything else goes to the Python
packer, so that both give the same rows and the same errors.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_FromVoidPtr
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.ref cimport PyObject
from libc.string cimport memcpy

from foretick.world.native cimport foretick_items, foretick_prefetch, row_id, word, words
from foretick.world.packing.rounding cimport *
from foretick.world.packing.slots cimport *
from foretick.world.packing.row_pool cimport *
from foretick.world.packing.dict_stamps cimport *
from foretick.world.packing.wide_fields cimport *
from foretick.world.values.tracker cimport Tracker
from foretick.world.values.versions cimport LargeField, Versions

import math

from foretick.model import kinds, numbers
from foretick.model.player import Player
from foretick.world.packing import packer
from foretick.world.layout import row_of, words_of
from foretick.world.packing.vectors import vector_form
from foretick.world.values.versions import BadField

cdef enum:
    MAX_REMEMBERED = 1 << 16
    SMALL = 256
    ROWS_AHEAD = 6
    MANY_ENTITIES = 1024  # In a larger table most are likely to rest, so each is first only read.
    BYTES_HEADER = 32  # only a hint to the CPU rests on this

cdef object PLAYER = Player
cdef tuple SMALL_INTS = tuple(range(-SMALL, SMALL + 1))


cdef inline bint load_scalars(record, Slot* slot, const word* row) except -1:
    """False if the record has anything but floats, bools and small ints."""
    cdef word number
    while slot.shape != END:
        number = row[slot.column]
        if slot.shape == INT and -SMALL <= number <= SMALL:
            poke_if_new(record, slot.offset, tuple_item(<PyObject*>SMALL_INTS, number + SMALL))
        elif slot.shape == BOOL:
            poke_if_new(record, slot.offset, Py_True if number else Py_False)
        elif slot.shape == FLOAT:
            poke_float(record, slot.offset, float_value(slot, number))
        elif slot.shape != LARGE:
            return False
        slot += 1
    return True


cdef inline void copy_columns(const Slot* slot, const word* row, word* out) noexcept:
    while slot.shape != END:
        out[slot.column] = row[slot.column]
        slot += 1


cdef int describe(Slot* slot, cls, field, span) except -1:
    kind, form = field.kind, vector_form(field)
    slot.offset = offset_of(cls, field.name)
    slot.column, slot.width = span.start, len(span)
    slot.smooth, slot.mutable = field.options.smooth, kind.mutable
    if field.is_large:
        slot.shape, slot.mutable = LARGE, False
        return 0
    if form is not None:
        slot.shape = VECTOR
        describe_vector(&slot.vector, form)
    elif isinstance(kind, numbers.Number):
        slot.shape = INT if isinstance(kind, numbers.Integer) else FLOAT
    else:
        slot.shape = BOOL if isinstance(kind, kinds.Bool) else OTHER
        slot.is_text = isinstance(kind, kinds.Text)
        return 0
    number = field.numbers[0]
    slot.low, slot.high, slot.wrap = number.low, number.high, number.wrap
    slot.rounding, slot.largest = FLOAT32, 1e38
    if isinstance(number, numbers.Stepped):
        slot.rounding = BINARY_STEP if math.frexp(number.step)[0] == 0.5 else STEP
        slot.largest = number.step * (numbers.MAX_STEPS // 2)
        slot.scale.step, slot.scale.per_step = number.step, 1 / number.step
        slot.scale.times, slot.scale.over = number.times, number.over
    slot.scale.floor = max(number.value(number.low), -slot.largest)
    slot.scale.ceiling = min(number.value(number.high), slot.largest)
    if slot.wrap > slot.largest:
        slot.largest = 0  # wrapping would make a small number large
    return 0


@cython.final
cdef class CompiledPacker:
    """Converts between one type's objects and its rows, with the methods of `Packer`."""

    cdef readonly object layout
    cdef object plain, player, cls
    cdef Versions versions
    cdef Slot* slots
    cdef Slot* scalars  # the slots of numbers and bools alone
    cdef Slot* others  # those of text and the like, which cannot change in place
    cdef Slot* large  # and those of large fields, in the order of their trackers
    cdef word* scratch
    cdef Py_ssize_t count, width, first_counter
    cdef bint is_entity, has_tail, smooth_ints
    cdef bint is_flat  # an entity whose columns cannot be changed in place
    cdef Py_ssize_t id_at, owner_at, counters_at, row_at, stream_at, trackers_at, player_id_at
    cdef list by_address, by_words  # per field: values that were packed before
    cdef list recent  # per field: some of `by_address`, at places that the addresses give
    cdef list pool  # the lists of rows that `gather` gave out lately; see `row_pool.pxd`
    cdef list drawn  # What `draw` last gave out. It uses again those that nobody else holds.
    cdef bint can_redraw  # It may not if the type has large fields, a mixin or a `__del__`.

    def __cinit__(self, layout, player):
        self.layout = layout
        self.plain = packer.Packer(layout, player)
        self.player = player
        self.versions, self.has_tail = layout.versions, layout.has_tail
        self.cls = cls = layout.cls
        self.count = len(layout.fields)
        self.width = layout.width
        self.first_counter = layout.first_counter
        self.slots = <Slot*>PyMem_Calloc(self.count + 1, sizeof(Slot))
        self.scalars = <Slot*>PyMem_Calloc(self.count + 1, sizeof(Slot))
        self.others = <Slot*>PyMem_Calloc(self.count + 1, sizeof(Slot))
        self.large = <Slot*>PyMem_Calloc(self.count + 1, sizeof(Slot))
        self.scratch = <word*>PyMem_Calloc(self.width, sizeof(word))
        if not (self.slots and self.scalars and self.others and self.large and self.scratch):
            raise MemoryError
        self.pool, self.drawn = [], []
        has_mixin = any([type(base) is not type(cls) for base in cls.__mro__[:-1]])
        self.can_redraw = self.versions is None and not (has_mixin or hasattr(cls, "__del__"))
        self.by_address = [{} for _ in layout.fields]
        self.by_words = [{} for _ in layout.fields]
        for index, field in enumerate(layout.fields):
            describe(&self.slots[<Py_ssize_t>index], cls, field, layout.spans[index])
            self.smooth_ints |= field.options.smooth and self.slots[index].shape in (INT, OTHER)
        names = [field.kind.name for field in layout.fields]
        for index in reversed(range(self.count)):
            is_alike = names[index : index + 2] == [names[index]] * 2
            self.slots[<Py_ssize_t>index].alike = 1 + is_alike * self.slots[<Py_ssize_t>index + 1].alike
        self.is_entity = layout.is_entity
        self._sort_slots()
        if self.is_entity:
            self.id_at = offset_of(cls, "id")
            self.owner_at = offset_of(cls, "owner")
            self.counters_at = offset_of(cls, "_counters")
            self.row_at = offset_of(cls, "_row")
            self.stream_at = offset_of(cls, "_stream")
            self.trackers_at = offset_of(cls, "_trackers")
            self.player_id_at = offset_of(Player, "_id")

    cdef int _sort_slots(self) except -1:
        cdef Slot* scalar = self.scalars
        cdef Slot* other = self.others
        cdef Slot* large = self.large
        cdef Py_ssize_t index
        self.is_flat, self.recent = self.is_entity, [None] * self.count
        for index in range(self.count):
            if self.slots[index].shape == VECTOR or self.slots[index].mutable:
                self.is_flat = False
            elif self.slots[index].shape == OTHER:
                self.recent[index] = [None] * RECENT
                self.slots[index].recent = foretick_items(self.recent[index])
                other[0] = self.slots[index]
                other += 1
            elif self.slots[index].shape == LARGE:
                large[0] = self.slots[index]
                large += 1
            else:
                scalar[0] = self.slots[index]
                scalar += 1
        return 0

    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.scalars)
        PyMem_Free(self.others)
        PyMem_Free(self.large)
        PyMem_Free(self.scratch)

    cpdef bytes pack(self, record, word id):
        cdef word* out = self.scratch
        self._check(record)
        if self.has_tail:
            return self.plain.pack(record, id)
        out[0] = id
        self._fill(record, out)
        if not self.is_entity:
            return PyBytes_FromStringAndSize(<char*>out, self.width * 8)
        if not is_row_of(peek(record, self.row_at), out, self.width):
            poke(record, self.row_at, PyBytes_FromStringAndSize(<char*>out, self.width * 8))
            self._keep_versions(record)
        return <bytes>peek(record, self.row_at)

    def gather(self, list entities not None, list before not None):
        cdef Py_ssize_t index, count = len(entities)
        cdef list rows = pooled_list(self.pool, count)
        self._gather_into(rows, entities)
        if count != len(before):
            return rows
        for index in range(count):
            if list_item(rows, index) != list_item(before, index):
                return rows
        return before

    cdef int _gather_into(self, list rows, list entities) except -1:
        cdef Py_ssize_t index = 0, count = len(rows)
        cdef word* out
        while index < count:
            if self.is_flat and len(entities) == count:
                index = self._gather_flat(rows, entities, index)
                if index == count:
                    break
            entity = entities[index]
            out = reusable_row(rows, index, self.width)
            if out == NULL or not self.is_entity or self.versions is not None:
                rows[index] = self.pack(entity, self._id_of(entity))
            else:
                out[0] = self._id_of(entity)
                self._fill(entity, out)
                keep_row(entity, self.row_at, rows, index, self.width)
            index += 1
        return 0

    cdef Py_ssize_t _gather_flat(self, list rows, list entities, Py_ssize_t index) except -1:
        """The hot loop of a rollback. It stops at any column that would need Python."""
        cdef Py_ssize_t width = self.width, row_at = self.row_at
        cdef PyObject* entity
        cdef PyObject* owner = <PyObject*>None
        cdef word owner_id = 0
        cdef word* out
        while index < len(rows):
            if not usually(len(rows) <= MANY_ENTITIES) and self.versions is None:
                index = self._skip_resting(rows, entities, index)
                if index == len(rows):
                    break
            entity = list_item(entities, index)
            if not usually(has_type(entity, <PyObject*>self.cls)):
                break
            if not usually(is_row(peek(<object>entity, row_at), width)):
                break
            if peek(<object>entity, self.owner_at) != owner:
                if not self._read_owner(<object>entity, &owner_id):
                    break
                owner = peek(<object>entity, self.owner_at)
            if usually(self.versions is None):
                out = reusable_row(rows, index, width)
            elif self._has_same_versions(entities[index]) and len(entities) == len(rows):
                out = reusable_held_row(rows, index, width)
            else:
                break
            if not usually(out != NULL):
                out = self.scratch
            if not usually(round_scalars(<object>entity, self.scalars, out)):
                break
            if self.others.shape != END:
                if index + ROWS_AHEAD < len(rows):
                    self._prefetch_row(list_item(rows, index + ROWS_AHEAD))
                if not copy_recent(<object>entity, self.others, out):
                    break
            out[0], out[1] = words_in(peek(<object>entity, row_at))[0], owner_id
            if usually(peek(<object>entity, self.counters_at) == <PyObject*>None):
                clear(out + self.first_counter, out + width)
            elif not self._copy_counters(<object>entity, out):
                break
            if not usually(self.versions is None):
                copy_columns(self.large, words_in(peek(<object>entity, row_at)), out)
            if usually(out != self.scratch):
                keep_row(<object>entity, row_at, rows, index, width)
            else:
                self._keep_scratch(<object>entity, rows, index)
            index += 1
        return index

    cdef Py_ssize_t _skip_resting(self, list rows, list entities, Py_ssize_t index) except -1:
        """Lists the last rows of the entities that still equal them, up to one that may not."""
        cdef Py_ssize_t width = self.width, count = len(rows)
        cdef PyObject* entity
        cdef PyObject* row
        cdef word owner_id = 0
        while index < count:
            entity = list_item(entities, index)
            if not has_type(entity, <PyObject*>self.cls):
                break
            row = peek(<object>entity, self.row_at)
            if not (is_row(row, width) and has_scalars_of(<object>entity, self.scalars, words_in(row))):
                break
            if not self._read_owner(<object>entity, &owner_id) or owner_id != words_in(row)[1]:
                break
            if not has_others_of(<object>entity, self.others, words_in(row)):
                break
            if peek(<object>entity, self.counters_at) != <PyObject*>None:
                break
            if list_item(rows, index) != row:
                rows[index] = <object>row
            index += 1
        return index

    cdef inline bint _has_same_versions(self, entity) except -1:
        """Whether the entity's large fields are still those that its last row names."""
        cdef list trackers = self._trackers_of(entity)
        cdef Py_ssize_t place
        cdef word named
        for place in range(len(self.versions.fields)):
            if not is_untouched(<Tracker>trackers[place], peek(entity, self.large[place].offset)):
                return False
            named = words(<bytes?>peek(entity, self.row_at), self.width)[self.large[place].column]
            named ^= (<LargeField>list_item(self.versions.fields, place)).default_code
            if named != (<Tracker>trackers[place]).code:
                return False
        return True

    cdef int _fill_large(self, entity, word* out) except -1:
        cdef list trackers = self._trackers_of(entity)
        cdef Py_ssize_t place, column
        try:
            for place in range(len(self.versions.fields)):
                column = (<LargeField>self.versions.fields[place]).column
                out[column] = self.versions.gather(entity, trackers, place, self.player)
                stamp(<Tracker>trackers[place])
        except BadField as error:
            raise self.plain.error(entity, *error.args) from None
        return 0

    cdef inline int _keep_versions(self, entity) except -1:
        if self.versions is not None:
            self.versions.keep(<bytes>peek(entity, self.row_at), self._trackers_of(entity))
        return 0

    cdef inline list _trackers_of(self, entity):
        cdef PyObject* trackers = peek(entity, self.trackers_at)
        if trackers == NULL or not has_type(trackers, <PyObject*>list):
            poke(entity, self.trackers_at, self.versions.new_trackers())
        return <list>peek(entity, self.trackers_at)

    cdef inline int _keep_scratch(self, entity, list rows, Py_ssize_t index) except -1:
        if not is_row_of(peek(entity, self.row_at), self.scratch, self.width):
            poke(entity, self.row_at, PyBytes_FromStringAndSize(<char*>self.scratch, self.width * 8))
            if self.versions is not None:
                self.versions.hold(<bytes>peek(entity, self.row_at))
        if list_item(rows, index) != peek(entity, self.row_at):
            rows[index] = <object>peek(entity, self.row_at)
        return 0

    cdef inline void _prefetch_row(self, PyObject* row) noexcept:
        """Rows with text are too wide for all of a rollback's to stay in the cache."""
        cdef const word* columns = <const word*>(<char*>row + BYTES_HEADER)
        foretick_prefetch(row)
        foretick_prefetch(columns + self.others.column)
        foretick_prefetch(columns + self.width - 8)
        foretick_prefetch(columns + self.width - 1)

    cdef inline bint _copy_counters(self, entity, word* out) noexcept:
        cdef PyObject* counters = peek(entity, self.counters_at)
        cdef Py_ssize_t place, count = self.width - self.first_counter
        if counters == NULL or not has_type(counters, <PyObject*>list) or len(<list>counters) < count:
            return False
        for place in range(count):
            if not read_int(list_item(<object>counters, place), out + self.first_counter + place):
                return False
        return True

    cdef inline int _check(self, record) except -1:
        """Offsets are only good for the class that they came from."""
        if not has_type(<PyObject*>record, <PyObject*>self.cls):
            self._check_subclass(record)
        return 0

    cdef int _check_subclass(self, record) except -1:
        if not issubclass(type(record), self.cls):
            raise TypeError(f"expected a {self.layout.name}, not {record!r}")
        return 0

    cdef int _fill(self, record, word* out) except -1:
        """Rounds the record, and writes all of its row but the id."""
        cdef Py_ssize_t index
        for index in range(self.count):
            if self.slots[index].shape == LARGE:
                continue
            if not pack_plain(record, self.slots + index, out + self.slots[index].column):
                self._pack_other(record, index, out + self.slots[index].column)
        if self.versions is not None:
            self._fill_large(record, out)
        if self.is_entity:
            if not self._read_owner(record, out + 1):
                out[1] = self.plain.owner_id(record)
            self._fill_counters(record, out)
        return 0

    cdef int _pack_other(self, record, Py_ssize_t index, word* out) except -1:
        cdef Slot* slot = &self.slots[index]
        cdef dict known = self.by_address[index]
        cdef bint remember = slot.shape == OTHER and not slot.mutable
        found = known.get(PyLong_FromVoidPtr(peek(record, slot.offset))) if remember else None
        if found is None:
            given = None if peek(record, slot.offset) == NULL else <object>peek(record, slot.offset)
            row = row_of(self.plain.pack_field(record, index))
            # Packing leaves a copy in the field. It is the original that will be assigned again.
            value = <object>peek(record, slot.offset)
            if type(given) is type(value) and type(given) in (str, int) and given == value:
                poke(record, slot.offset, given)
            found = (row, <object>peek(record, slot.offset))
            if remember:
                self._remember(index, found)
        memcpy(out, words(found[0], slot.width), slot.width * 8)
        if remember:
            self.recent[index][recent_place(<PyObject*>found[1])] = found
        return 0

    cdef int _remember(self, Py_ssize_t index, tuple packed) except -1:
        """Holding the value keeps its address from passing to another."""
        cdef dict by_address = self.by_address[index], by_words = self.by_words[index]
        if len(by_address) * self.slots[index].width > MAX_REMEMBERED:
            by_address.clear()
            by_words.clear()
        by_address[PyLong_FromVoidPtr(<PyObject*>packed[1])] = packed
        by_words[packed[0]] = packed
        return 0

    cdef inline bint _read_owner(self, entity, word* out) noexcept:
        cdef PyObject* owner = peek(entity, self.owner_at)
        if owner == NULL or not has_type(owner, <PyObject*>PLAYER):
            out[0] = 0
            return owner == <PyObject*>None
        return read_int(peek(<object>owner, self.player_id_at), out)

    cdef int _fill_counters(self, entity, word* out) except -1:
        cdef PyObject* counters = peek(entity, self.counters_at)
        cdef Py_ssize_t place
        if counters == <PyObject*>None or counters == NULL:
            clear(out + self.first_counter, out + self.width)
        else:
            for place in range(self.first_counter, self.width):
                out[place] = (<list?>counters)[place - self.first_counter]
        return 0

    cdef inline word _id_of(self, entity) except? -1:
        cdef word id = 0
        self._check(entity)
        return id if self.is_entity and read_int(peek(entity, self.id_at), &id) else entity.id

    cpdef load(self, record, bytes row):
        self._check(record)
        if self.has_tail:
            self.plain.load(record, row)
        else:
            self._load_live(record, row)

    cdef inline int _load_live(self, record, bytes row) except -1:
        self._load(record, row, NULL)
        if self.versions is not None:
            self.versions.load(record, self._trackers_of(record), row)
        return 0

    def load_all(self, list records not None, list rows not None):
        cdef Py_ssize_t index
        for index in range(len(rows)):
            self.load(records[index], rows[index])

    def reload(self, list records not None, list rows not None, list before not None):
        cdef Py_ssize_t index, width = self.width
        cdef PyObject* row
        if not len(records) == len(rows) == len(before):
            return False
        for index in range(len(rows)):
            row = list_item(rows, index)
            if not (is_row(row, width) and is_row(list_item(before, index), width)):
                return False
            if words_in(row)[0] != words_in(list_item(before, index))[0]:
                return False
            if self.is_entity or not has_type(list_item(records, index), <PyObject*>self.cls):
                self.load(records[index], rows[index])
            elif not load_scalars(<object>list_item(records, index), self.slots, words_in(row)):
                self._load_fields(records[index], words_in(row), NULL)
        return True

    cdef inline int _load(self, record, bytes row, const double* smooth) except -1:
        cdef const word* source = words(row, self.width)
        if smooth != NULL or not load_scalars(record, self.slots, source):
            self._load_fields(record, source, smooth)
        if self.is_entity:
            self._load_identity(record, source)
            poke(record, self.row_at, row)
        return 0

    cdef int _load_fields(self, record, const word* source, const double* smooth) except -1:
        cdef double parts[MAX_PARTS]
        cdef Py_ssize_t index, axis
        cdef const word* held
        cdef Slot* slot
        for index in range(self.count):
            slot = self.slots + index
            if slot.shape == OTHER:
                held = NULL
                if not slot.mutable:
                    held = recent_words(record, slot)
                if held == NULL or not is_same_value(slot, held, source + slot.column):
                    poke(record, slot.offset, self._other_value(index, source + slot.column))
            elif slot.shape == BOOL:
                poke(record, slot.offset, source[slot.column] != 0)
            elif slot.shape == INT:
                poke_int(record, slot.offset, source[slot.column])
            elif slot.shape != LARGE:
                for axis in range(slot.width):
                    if smooth != NULL and slot.smooth:
                        parts[axis] = smooth[0]
                        smooth += 1
                    else:
                        parts[axis] = float_value(slot, source[slot.column + axis])
                if slot.shape == FLOAT:
                    poke_float(record, slot.offset, parts[0])
                else:
                    poke_vector(record, slot, parts)
        return 0

    cdef object _other_value(self, Py_ssize_t index, const word* source):
        cdef Slot* slot = &self.slots[index]
        key = PyBytes_FromStringAndSize(<char*>source, slot.width * 8)
        found = (<dict>self.by_words[index]).get(key)
        if found is None:
            found = (key, self.plain.field_value(index, words_of(key)))
            if not slot.mutable:
                self._remember(index, found)
        return found[1]

    cdef int _load_identity(self, entity, const word* source) except -1:
        cdef word owner = 0
        cdef Py_ssize_t place
        poke_int(entity, self.id_at, source[0])
        if not self._read_owner(entity, &owner) or owner != source[1]:
            poke(entity, self.owner_at, self.player(source[1]) if source[1] else None)
        counters = None
        for place in range(self.first_counter, self.width):
            if source[place]:
                counters = [source[place] for place in range(self.first_counter, self.width)]
                break
        poke(entity, self.counters_at, counters)
        return 0

    cdef inline object _blank(self):
        record = allocate(self.cls, 0)
        if self.is_entity:
            poke(record, self.stream_at, None)
            poke(record, self.trackers_at, None)
        return record

    cdef object _make(self, bytes row, const double* smooth):
        record = self._blank()
        self._load(record, row, smooth)
        if self.versions is not None:
            self.versions.copy_into(record, row)
        return record

    cpdef make(self, bytes row):
        return self.plain.make(row) if self.has_tail else self._make(row, NULL)

    def restore(self, list entities not None, list rows not None):
        cdef Py_ssize_t place = 0, kept = 0, count = len(entities)
        cdef list restored = []
        cdef bytes row
        cdef word id, held = 0
        for row in rows:
            id = row_id(row)
            while place < count:
                entity = entities[place]
                held = self._id_of(entity)
                if held >= id:
                    break
                place += 1
            if place < count and held == id:
                place += 1
                kept += 1
                if peek(entity, self.row_at) != <PyObject*>row:
                    self._load_live(entity, row)
            else:
                entity = self._blank()
                self._load_live(entity, row)
            restored.append(entity)
        return entities if kept == count == len(rows) else restored

    def draw(self, list rows not None, const double[::1] smooth not None):
        cdef Py_ssize_t index, each = len(self.layout.smooth)
        cdef const double* values
        if self.smooth_ints:
            return self.plain.draw(rows, smooth)
        if smooth.shape[0] < len(rows) * each:
            raise IndexError("too few smooth values")
        cdef list last = self.drawn, drawn = []
        self.drawn = []
        for index in range(len(rows)):
            values = &smooth[index * each] if each else NULL
            if index < len(last) and self._is_spare(list_item(last, index)):
                drawn.append(self._redraw(last[index], rows[index], values))
            else:
                drawn.append(self._make(rows[index], values))
        if self.can_redraw:
            self.drawn = drawn.copy()
        return drawn

    cdef inline bint _is_spare(self, PyObject* entity) noexcept:
        return is_unshared(entity) and has_type(entity, <PyObject*>self.cls)

    cdef inline object _redraw(self, entity, bytes row, const double* smooth):
        """Making and freeing an entity costs more than filling it in."""
        cdef Py_ssize_t index
        for index in range(0 if self.is_flat else self.count):
            if self.slots[index].shape == VECTOR:  # One of pygame's has a setting of its own.
                poke(entity, self.slots[index].offset, None)
        poke_if_new(entity, self.owner_at, <PyObject*>None)
        poke_if_new(entity, self.stream_at, <PyObject*>None)
        self._load(entity, row, smooth)
        return entity
