"""Arrays pass both ways without copies, and nothing reaches outside them."""

import array
import ctypes
import gc
import hashlib
import pickle
import weakref

import numpy as np
import pytest
import sylvite as hl

x, y, c = hl.vars("x y c")
DTYPES = ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", np.longlong]


def copier(type, rank, **options):
    image = hl.ImageParam(type, rank, "image")
    return hl.lambda_func(image[hl._]).compile_to_callable([image], **options)


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OnlyOldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("offer", [lambda array: array, OnlyDLPack, OnlyOldDLPack])
def test_memory_is_shared_both_ways(dtype, offer):
    source = np.arange(24).reshape(4, 6).astype(dtype)[::-1, ::2]
    buffer = hl.Buffer(offer(source))
    assert buffer[2, 1] == source[1, 2]
    for back in (np.asarray(buffer), np.from_dlpack(buffer), np.from_dlpack(OnlyOldDLPack(buffer))):
        assert np.shares_memory(back, source)
        np.testing.assert_array_equal(back, source, strict=True)


LAYOUTS = [
    lambda a: a,
    lambda a: np.asfortranarray(a),
    lambda a: a[::-1, :, ::-1].copy()[::-1, :, ::-1],
    lambda a: a.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    lambda a: np.repeat(a, 5, axis=2)[:, :, ::5],
]


@pytest.mark.parametrize("read", LAYOUTS)
def test_any_strides(read):
    call, source = copier(hl.Int(32), 3), np.arange(3 * 5 * 21, dtype=np.int32).reshape(3, 5, 21)
    for written in LAYOUTS:
        out = written(np.zeros_like(source))
        call(read(source), out)
        np.testing.assert_array_equal(out, source)


@pytest.mark.parametrize("offer", [lambda array: array, OnlyDLPack])
def test_a_read_only_array_is_only_an_input(offer):
    call, frozen, out = copier(hl.Float(64), 1), np.broadcast_to(2.5, 4), np.zeros(4)
    call(offer(frozen), out)
    assert out.tolist() == [2.5] * 4
    buffer = hl.Buffer(offer(frozen))
    for write in (lambda: call(out, offer(frozen)), lambda: buffer.fill(0), lambda: buffer.__setitem__(0, 1)):
        with pytest.raises(hl.HalideError, match="read-only"):
            write()
    assert not np.asarray(buffer).flags.writeable
    assert not np.from_dlpack(buffer).flags.writeable


def test_arrays_that_are_not_numpy():
    call = copier(hl.UInt(8), 1)
    for out in (bytearray(3), array.array("B", bytes(3)), (ctypes.c_uint8 * 3)()):
        call(b"abc", out)
        assert bytes(out) == b"abc"


def test_a_plain_array_serves_wherever_a_buffer_does():
    source, out, image = np.arange(4, dtype=np.int32), np.zeros(6, np.int32), hl.ImageParam(hl.Int(32), 1)
    image.set(source)
    hl.lambda_func(x, image[x % 4] + hl.BoundaryConditions.repeat_edge(source)[x]).realize(out)
    assert out.tolist() == [0, 2, 4, 6, 3, 4]
    assert len(hl.RDom(np.zeros((2, 3)))) == 2
    assert hl.Func(source).realize([4])[3] == 3


def test_named_axes():
    photo = np.arange(4 * 5 * 3, dtype=np.uint8).reshape(4, 5, 3)
    buffer = hl.Buffer(photo, axes="yxc")
    assert (buffer.width(), buffer.height(), buffer.channels(), buffer[4, 3, 2]) == (5, 4, 3, photo[3, 4, 2])
    result = np.asarray(hl.lambda_func(x, y, c, buffer[x, y, 2 - c]).realize([5, 4, 3], axes="yxc"))
    assert result.flags.c_contiguous
    np.testing.assert_array_equal(result, photo[:, :, ::-1])
    np.testing.assert_array_equal(buffer.copy(), photo)
    planar = hl.Buffer(hl.UInt(8), [5, 4, 3])
    copier(hl.UInt(8), 3, axes="yxc")(photo, planar)
    np.testing.assert_array_equal(planar, photo.transpose(2, 0, 1))


@pytest.mark.parametrize("axes", ["yx", "yyc", "yxq"])
def test_badly_named_axes(axes):
    with pytest.raises(hl.HalideError, match="axes"):
        hl.Buffer(np.zeros((2, 2, 2)), axes=axes)


@pytest.mark.parametrize(
    ("type", "value"),
    [
        (hl.Float(32), np.float32(0.75)),
        (hl.Float(64), np.float32(0.1)),
        (hl.Float(64), np.float64(0.1)),
        (hl.Float(16), np.float16(0.1)),
        (hl.UInt(64), np.uint64(2**64 - 1)),
        (hl.Int(64), np.int64(-(2**62) - 1)),
        (hl.Int(8), np.array(-3)),
        (hl.Bool(), np.True_),
    ],
)
def test_numpy_scalars_arrive_exactly(type, value):
    param = hl.Param(type, value)
    assert hl.evaluate(param) == hl.evaluate(hl.cast(type, value)) == value.item()
    out = hl.Buffer.make_scalar(type)
    hl.Func(param).compile_to_callable([param])(value, out)
    assert out[()] == value.item()


def test_a_numpy_scalar_keeps_its_type_on_either_side():
    assert (np.uint16(3) * hl.u8(x)).type() == (hl.u8(x) * np.uint16(3)).type() == hl.UInt(16)
    assert hl.evaluate(hl.Expr(np.float64(0.1))) == 0.1


@pytest.mark.parametrize(
    "unusable",
    [
        np.zeros(3, ">i4"),
        np.zeros(3, np.complex64),
        np.zeros(3, object),
        np.zeros(13, np.uint8)[1:].view(np.int32),
        np.zeros(3, "i4,u1")["f0"],
        np.broadcast_to(np.uint8(0), 2**31),
    ],
)
def test_arrays_that_cannot_be_used_are_refused(unusable):
    with pytest.raises(hl.HalideError):
        hl.Buffer(unusable)


def test_nothing_reaches_outside_a_buffer():
    buffer = hl.Buffer(hl.Int(32), [4, 4])
    for point in [(4, 0), (-1, 0), (0,), (0, 0, 0)]:
        with pytest.raises(IndexError):
            buffer[point]
        with pytest.raises(IndexError):
            buffer[point] = 1
    for escape in (
        lambda: buffer.crop(0, 2, 3),
        lambda: buffer.slice(1, 4),
        lambda: buffer.translate(0, 2**31 - 2),
        lambda: buffer.transpose([0, 0]),
        lambda: hl.Buffer(hl.Int(32), [-1]),
        lambda: hl.Buffer(hl.Int(32), [2**30] * 3),
    ):
        with pytest.raises(hl.HalideError):
            escape()
    with pytest.raises(BufferError):
        hashlib.sha256(buffer.cropped(0, 0, 2))


def test_a_bool_that_holds_another_byte_is_true():
    flags, table = hl.Buffer(np.full(64, 200, np.uint8).view(bool)), hl.Buffer(np.array([10, 20], np.int32))
    for lanes in (1, 16):
        assert hl.lambda_func(x, table[hl.i32(flags[x])]).vectorize(x, lanes).realize([64]).all_equal(20)


def test_an_output_may_not_share_elements():
    call, both = copier(hl.Float(64), 1), np.arange(8.0).reshape(4, 2)
    call(both[:, 0], both[:, 1])
    assert both[:, 1].tolist() == [0, 2, 4, 6]
    with pytest.raises(hl.HalideError, match="shares memory"):
        call(both[:, 0], both[:, 0])


def test_an_array_lives_as_long_as_a_pipeline_reads_it():
    source = np.arange(4, dtype=np.int32)
    alive, f = weakref.ref(source), hl.lambda_func(x, hl.Buffer(source)[x] + 1)
    del source
    gc.collect()
    assert f.realize([4])[3] == 4
    del f
    assert alive() is None


def test_a_buffer_can_be_pickled():
    buffer = hl.Buffer(np.arange(24).reshape(2, 4, 3) % 3 == 0, "mask", axes="yxc").translated(0, 5)
    back = pickle.loads(pickle.dumps(buffer))
    assert back.left() == 5
    np.testing.assert_array_equal(back, buffer, strict=True)
