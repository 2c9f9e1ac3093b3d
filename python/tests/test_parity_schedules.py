"""Scheduled scripts, run on both packages: their results, their traces and their loop nests."""

import contextlib
import io
import re

import numpy as np
import pytest
import sylvite
from parity import fails, picture, same_on_both


def blur(hl, x, y):
    edge = hl.BoundaryConditions.repeat_edge(hl.Buffer(picture(np.int32, (40, 50))))
    rows, out = hl.funcs("rows out")
    rows[x, y] = edge[x - 1, y] + edge[x, y] * 2 + edge[x + 1, y]
    out[x, y] = rows[x, y - 1] + rows[x, y] * 2 + rows[x, y + 1]
    return edge, rows, out


@same_on_both
def test_schedules_of_a_blur(hl, x, y, c):
    xo, yo, xi, yi, both = hl.vars("xo yo xi yi both")
    tail, memory = hl.TailStrategy, hl.MemoryType
    schedules = [
        lambda: rows.compute_root().reorder_storage(y, x).align_storage(y, 8).store_in(memory.Heap),
        lambda: (out.tile(x, y, xo, yo, xi, yi, 8, 4).fuse(xo, yo, both).parallel(both), rows.compute_at(out, both)),
        lambda: out.tile(x, y, xi, yi, 8, 4, tail.GuardWithIf).vectorize(xi).unroll(yi),
        lambda: out.tile([x, y], [xo, yo], [xi, yi], [8, 4]).reorder(yi, xi).serial(xo).rename(yo, both),
        lambda: out.split(x, xo, xi, 7, tail=tail.Predicate).parallel(y, 4).never_partition([xo]),
        lambda: (rows.store_root().compute_at(out, y).fold_storage(y, 4), out.vectorize(x, 8).always_partition_all()),
        lambda: rows.hoist_storage_root().compute_at(hl.LoopLevel(out, y)).bound_extent(y, 3).align_bounds(x, 4),
        lambda: (rows.compute_root().async_(), edge.compute_root().vectorize(hl._0, 4).align_extent(hl._1, 2)),
        lambda: (rows.in_(out).compute_at(out, y).bound_storage(y, 3), edge.clone_in(rows).compute_root()),
        lambda: (rows.compute_root(), out.prefetch(rows, y, y, 2).partition(x, hl.Partition.Never)),
        lambda: out.specialize(out.output_buffer().width() > 16).vectorize(x, 16),
        lambda: (out.bound(x, 0, 50).set_estimates([(0, 50), (0, 40)]).unroll(x, 2), rows.compute_inline()),
    ]
    for schedule in schedules:
        edge, rows, out = blur(hl, x, y)
        schedule()
        yield out.realize([50, 40])


@same_on_both
def test_a_loop_level_is_set_late(hl, x, y, c):
    _, rows, out = blur(hl, x, y)
    level = hl.LoopLevel()
    rows.compute_at(level).store_at(hl.LoopLevel.root())
    level.set(hl.LoopLevel(out, y))
    yield out.realize([9, 9])


@same_on_both
def test_schedules_of_reductions(hl, x, y, c):
    image = hl.Buffer(picture()[0])
    for variant in range(4):
        r, counts = hl.RDom(image), hl.Func("counts")
        counts[x] = 0
        counts[image[r.x, r.y] / 32] += 1
        if variant == 0:
            counts.update().rfactor(r.y, y).compute_root().update().parallel(y)
        elif variant == 1:
            outer, inner = hl.RVar("outer"), hl.RVar("inner")
            counts.update(0).split(r.x, outer, inner, 4).rfactor([(inner, c)]).compute_root().vectorize(x, 8)
        elif variant == 2:
            counts.update().atomic().parallel(r.y)
        else:
            counts.vectorize(x, 8).update().unscheduled()
        yield counts.realize([8]), counts.update().name()[-10:]


@same_on_both
def test_several_outputs_share_loops(hl, x, y, c):
    f, g = hl.funcs("f g")
    f[x, y], g[x, y] = x + y, hl.f32(x - y)
    g.compute_with(f, y, hl.LoopAlignStrategy.AlignStart)
    pipeline = hl.Pipeline([f, g])
    yield pipeline.realize([5, 4]), len(pipeline.outputs()), pipeline.defined(), hl.Pipeline().defined()


@same_on_both
def test_assertions_in_schedules(hl, x, y, c):
    mode, f, g = hl.Param(hl.Int(32), "mode", 1), *hl.funcs("f g")
    g[x] = x * mode
    f[x] = g[x] + 1
    g.compute_root().memoize()
    f.bound(x, 0, 4).specialize(mode == 1)
    f.specialize_fail("unknown mode")
    yield f.realize([4])
    mode.set(2)
    yield fails(hl, lambda: f.realize([4]))


def printed(action):
    with contextlib.redirect_stdout(io.StringIO()) as stream:
        action()
    # Halide makes names unique across the process.
    return re.sub(r"\$\d+", "", stream.getvalue()).splitlines()


def producer_and_consumer(hl, x, y):
    producer, consumer = hl.funcs("producer consumer")
    producer[x, y] = x * y
    consumer[x, y] = producer[x, y] + producer[x + 1, y + 1]
    return producer, consumer


PLACEMENTS = [
    lambda producer, consumer, x, y, inner: producer.compute_root(),
    lambda producer, consumer, x, y, inner: producer.compute_at(consumer, y),
    lambda producer, consumer, x, y, inner: producer.compute_at(consumer.reorder(y, x), y),
    lambda producer, consumer, x, y, inner: producer.compute_at(consumer.split(y, y, inner, 2).unroll(inner), y),
]


@same_on_both
def test_traces(hl, x, y, c):
    for place in PLACEMENTS:
        producer, consumer = producer_and_consumer(hl, x, y)
        place(producer.trace_stores(), consumer.trace_stores(), x, y, c)
        yield [line for line in printed(lambda f=consumer: f.realize([3, 4])) if line.startswith("Store")]
        producer.trace_loads()
        yield sorted(line for line in printed(lambda f=consumer: hl.Pipeline(f).realize([2, 2])) if "Load" in line)


@same_on_both
def test_printing(hl, x, y, c):
    f = hl.Func("f")
    f[x] = hl.print(x * 2, "at {x} =", x) + hl.print_when(x == 1, hl.u8(x), x > 0)
    yield sorted(printed(lambda: f.compute_root().realize([3])))


@pytest.mark.parametrize(
    "place",
    [
        *PLACEMENTS,
        lambda producer, consumer, x, y, inner: producer.store_root().compute_at(consumer, y).vectorize(x, 4),
        lambda producer, consumer, x, y, inner: producer.compute_at(consumer.parallel(y, 8), y).unroll(x, 2),
    ],
)
def test_loop_nests_have_the_same_shape(place, capfd):
    nests = []
    for hl in (sylvite, pytest.importorskip("halide")):
        x, y, inner = hl.vars("x y inner")
        producer, consumer = producer_and_consumer(hl, x, y)
        place(producer, consumer, x, y, inner)
        consumer.print_loop_nest()
        nest = re.sub(r"\$\d+", "", capfd.readouterr().err)
        nests.append(re.sub(r"(for|parallel|vectorized) .*:|(unrolled) \S+", r"\1\2", nest).strip())
    assert "produce consumer" in nests[0]
    assert nests[0] == nests[1]
