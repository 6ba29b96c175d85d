"""A grid reads and writes as an array does, and a view's says which cells to redraw."""

import array
import copy
import pickle

import pytest

import foretick as ft
from tests.games.playing import Table
from tests.state.games import Controls, Item, Level, Mine
from tests.world.stage import Stage, holder


def settled(grid, cell=int, **options):
    cls = holder(ft.Grid[cell], **options)
    return Stage(cls).spawn(cls(value=grid)).value


@pytest.fixture(params=["new", "in a field"])
def grid(request):
    grid = ft.Grid((3, 4), 7)
    return grid if request.param == "new" else settled(grid)


@pytest.mark.parametrize("index", [(3, 0), (0, 4), (-1, 0), (0, -1), (10**30, 0), 0, (0, 0, 0)])
def test_an_index_outside_the_grid_raises(grid, index):
    with pytest.raises(IndexError, match=r"shape \(3, 4\)"):
        grid[index]
    with pytest.raises(IndexError):
        grid[index] = 1


def test_a_slice_takes_a_value_nested_sequences_or_a_buffer(grid):
    grid[0, :] = 1
    grid[1:, 1:3] = [[2, 3], (4, 5)]
    grid[::-1, 3] = array.array("h", [-8, 9, 300])
    grid[1:, 0] = b"\6\0"
    assert list(grid) == [[1, 1, 1, 300], [6, 2, 3, 9], [0, 4, 5, -8]]
    assert (grid[1, 1:-1], grid[..., 0], grid[True, 3]) == ([2, 3], [1, 6, 0], 9)
    assert settled(grid) == grid == pickle.loads(pickle.dumps(grid)) == copy.deepcopy(grid)
    with pytest.raises(ValueError, match=r"shape \(2, 4\)"):
        grid[1:] = [[1, 2, 3, 4], [1, 2, 3]]
    with pytest.raises(TypeError, match="made of ints"):
        grid[1.0, 2]


def test_numpy_fills_and_reads_a_grid():
    numpy = pytest.importorskip("numpy")
    blocks = numpy.arange(20 * 30 * 4).reshape(20, 30, 4)
    grid = ft.Grid(blocks.shape, 0)
    grid[...] = blocks
    grid[numpy.int64(1), 2, 3] = blocks[1, 2, 3] = numpy.uint8(5)
    grid[:, :, 0] = blocks[:, :, 0] = numpy.int32(2)
    assert (numpy.asarray(settled(grid)) == blocks).all()
    grid[...] = blocks = blocks % 9 - 4  # Now each cell takes a single byte.
    read = numpy.asarray(settled(grid))
    assert (read == blocks).all() and read.dtype == blocks.dtype and read.flags.writeable


@pytest.mark.parametrize(
    ("cell", "options", "written", "kept"),
    [
        (int, {"min": -2, "max": 70_000}, [-9, 256, 10**6], [-2, 256, 70_000]),
        (int, {}, [2**62 - 1, 1 - 2**62, 0], [2**62 - 1, 1 - 2**62, 0]),
        (float, {"step": 0.1}, [0.26, -99.94, 3], [0.3, -99.9, 3.0]),
        (bool, {}, [True, 0, 1], [True, False, True]),
        (Item, {}, [Item.GOLD, Item.STONE, Item.GOLD], [Item.GOLD, Item.STONE, Item.GOLD]),
    ],
)
def test_cells_are_rounded_and_reach_a_client(cell, options, written, kept):
    cls, grid = holder(ft.Grid[cell], **options), ft.Grid(3, written[0])
    grid[:] = written
    stage = Stage(cls)
    entity = stage.spawn(cls(value=grid))
    (seen,) = stage.match.join().confirmed.all(cls)
    assert repr(entity.value[:]) == repr(seen.value[:]) == repr(kept)


def test_a_grid_takes_the_options_of_the_field_that_it_is_copied_to():
    assert settled(settled(ft.Grid(2, -5)), min=0, max=3)[:] == [0, 0]


def test_changed_keeps_a_drawing_true_through_undone_predictions():
    class Guarded(Mine):
        def step(self, world, dt):
            super().step(world, dt)
            if world.is_server:
                world.all(Level)[0].tiles[9, 3] = 1

    table = Table(Guarded())
    table.join("Ann", rtt_ms=200), table.join("Bob", rtt_ms=50)
    table.play(0.3)
    table.tap(Ann=Controls(dig=9), Bob=Controls(dig=40))
    table.play(1)
    grids = [view.all(Level)[0].tiles for view in table.views["Ann"]]
    changes = [(index, grid[index]) for grid in grids for index in grid.changed]
    assert [tile for index, tile in changes if index == (9, 3)] == [0, 1]
    assert [change for change in changes if change[0] != (9, 3)] == [((40, 3), 0)]


def test_the_largest_grid_costs_little_while_it_is_uniform():
    table = Table(Mine(size=4096))
    ann = table.join("Ann")
    table.tap(Ann=Controls(dig=4095))
    table.play(0.5)
    assert ann.confirmed.all(Level)[0].tiles[4095, 2:5] == [1, 0, 1]
    assert ann.stats.bytes_down < 5000
