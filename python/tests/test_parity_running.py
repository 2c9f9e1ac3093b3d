"""Scripts about buffers, arguments, targets, generators and serialization, run on both packages."""

import numpy as np
from parity import fails, picture, same_on_both


def scaled(hl, x, y):
    image, gain, f = hl.ImageParam(hl.UInt(8), 2, "image"), hl.Param(hl.Float(32), "gain", 0.5), hl.Func("scaled")
    f[x, y] = (image[x, y] + hl.f32(image[x + 2, y])) * gain
    return image, gain, f


@same_on_both
def test_parameters(hl, x, y, c):
    image, gain, f = scaled(hl, x, y)
    yield image.get().defined(), fails(hl, lambda: f.realize([3, 3]))
    image.set(hl.Buffer(picture()[0]))
    f.compile_jit()
    yield f.realize([30, 19])
    gain.set(2.0)
    yield f.realize([30, 19], hl.get_jit_target_from_environment()), image.get()
    yield image.name(), image.type(), image.dimensions(), image.host_alignment(), gain.name(), gain.type()
    yield hl.evaluate(
        (image.width(), image.height(), image.left(), image.right(), image.bottom(), image.dim(1).stride())
    )
    yield [(each.name, each.kind, each.type, each.dimensions) for each in f.infer_arguments()]
    image.reset()
    yield image.get().defined()


@same_on_both
def test_limits_and_constraints(hl, x, y, c):
    image, gain, f = scaled(hl, x, y)
    gain.set_range(0.0, 1.0)
    gain.set_estimate(0.5)
    image.dim(0).set_bounds(0, 37).set_stride(1).dim(1).set_min(0).set_estimate(0, 20)
    pipeline, out = hl.Pipeline(f), np.zeros((4, 4), np.float32)
    pipeline.add_requirement(gain != 0.25, "not a quarter:", gain)
    call = pipeline.compile_to_callable([image, gain])
    for array, value in [(picture()[0], 1.0), (picture()[0], 1.5), (picture()[0], 0.25), (picture()[0, :, 1:], 1.0)]:
        yield fails(hl, lambda array=array, value=value: call(array, value, out))
    yield out, hl.evaluate(gain.max_value())


@same_on_both
def test_callables(hl, x, y, c):
    image, gain, f = scaled(hl, x, y)
    call, out = f.compile_to_callable([gain, image]), hl.Buffer(hl.Float(32), [8, 8])
    call(3, picture()[0], out)
    yield out
    call(gain=0.25, image=hl.Buffer(picture()[1]), scaled=out)
    yield out, fails(hl, lambda: call(1.0, out)), fails(hl, lambda: call(1.0, picture(np.int8)[0], out))
    yield fails(hl, lambda: f.compile_to_callable([image]))


@same_on_both
def test_bounds_inference(hl, x, y, c):
    image, _, f = scaled(hl, x, y)
    window = hl.Buffer(hl.Float(32), [4, 6])
    window.set_min([10, -3])
    for request in ([5, 7], window):
        image.reset()
        f.infer_input_bounds(request)
        yield [(image.get().dim(axis).min(), image.get().dim(axis).extent()) for axis in range(2)]


@same_on_both
def test_buffers(hl, x, y, c):
    array = picture(np.int16, (2, 3, 4))
    b = hl.Buffer(array, "b")
    yield b.name(), b.type(), b.dimensions(), b.number_of_elements(), b.size_in_bytes(), b[3, 2, 1], b[[1, 1, 1]]
    yield b.cropped(0, 1, 2), b.cropped([(1, 2), (0, 1)]), b.sliced(1, 2), b.sliced(2), b.embedded(1, 5)
    yield b.translated(1, 7), b.translated([1, 2]), b.transposed(0, 2), b.transposed([1, 2, 0]), b.reverse_axes()
    yield hl.Buffer(array, reverse_axes=False), b.contains([3, 2, 1]), b.contains([4, 0, 0]), b.same_as(b)
    copy = b.copy()
    b[0, 0, 0] = -5
    copy.translate(0, 2)
    copy.copy_from(b)
    copy.add_dimension()
    yield array, copy
    visited = []
    b.cropped([(1, 2), (1, 2), (1, 1)]).for_each_element(visited.append)
    yield visited
    for made in (
        hl.Buffer(hl.UInt(8), [2, 3, 4], [1, 2, 0]),
        hl.Buffer.make_interleaved(hl.Float(32), 4, 5, 3),
        hl.Buffer.make_with_shape_of(b.transposed(0, 1)),
        hl.Buffer.make_scalar(hl.Float(64)),
    ):
        made.fill(3)
        yield made, [made.dim(axis).stride() for axis in range(made.dimensions())], made.all_equal(3), made.all_equal(2)


@same_on_both
def test_targets(hl, x, y, c):
    feature, target = hl.TargetFeature, hl.Target("x86-64-linux-sse41-avx2")
    yield str(target), target.os, target.arch, target.bits, str(hl.Target()), target.natural_vector_size(hl.Int(16))
    yield [
        str(target.with_feature(each))
        for name, each in sorted(feature.__members__.items())
        if name[:3] not in "HVX Fea"
    ]
    yield str(target.without_feature(feature.AVX2)), target.has_feature(feature.AVX2), target.has_gpu_feature()
    yield target.features_any_of([feature.CUDA, feature.SSE41]), target.features_all_of([feature.CUDA, feature.SSE41])
    made = hl.Target(hl.TargetOS.Linux, hl.TargetArch.X86, 64, [feature.SSE41])
    made.set_feature(feature.AVX2)
    yield made == target, made != hl.Target("arm-64-osx"), target.supported(), target.supports_type(hl.Float(64))
    yield hl.Target.validate_target_string("host-cuda"), hl.Target.validate_target_string("x86-64-nothing")
    yield hl.get_host_target().arch, hl.get_target_from_environment().bits, hl.evaluate(hl.target_bits())
    yield hl.evaluate((hl.target_arch_is(hl.TargetArch.RISCV), hl.target_os_is(hl.get_host_target().os)))
    yield hl.evaluate(hl.target_has_feature(feature.CUDA)), hl.target_feature_for_device_api(hl.DeviceAPI.Metal)


@same_on_both
def test_generators(hl, x, y, c):
    @hl.alias(parity_triple={"factor": 3})
    @hl.generator(name="parity_scale")
    class Scale:
        factor = hl.GeneratorParam(2)
        shifted = hl.GeneratorParam(False)
        source = hl.InputBuffer(None, 1)
        offset = hl.InputScalar(hl.Int(32))
        result = hl.OutputBuffer(hl.Int(32), 1)
        first = hl.OutputScalar(hl.Int(32))

        def configure(self):
            if self.shifted:
                self.add_input("shift", hl.InputScalar(hl.Int(32)))

        def generate(self):
            self.result[x] = self.source[x + (self.shift if self.shifted else 0)] * self.factor + self.offset
            self.first[()] = self.offset
            self.add_requirement(self.offset >= 0)
            if not self.using_autoscheduler():
                self.result.vectorize(x, self.natural_vector_size(hl.Int(32)))

    data, out, first = picture(np.int32, (40,)), np.zeros(32, np.int32), np.zeros((), np.int32)
    typed = {"source.type": "int32"}
    yield fails(hl, Scale)
    with hl.GeneratorContext(hl.get_jit_target_from_environment()):
        call = Scale(generator_params=typed).compile_to_callable()
        call(data, 5, out, first)
        yield out.copy(), first.copy(), fails(hl, lambda: call(data, -1, out, first))
        Scale(generator_params={**typed, "factor": "7", "shifted": "true"}).compile_to_callable()(
            data, 1, 4, out, first
        )
        yield out.copy(), fails(hl, lambda: Scale().compile_to_callable())
        result, _ = Scale.call(hl.Buffer(data), offset=9, generator_params=typed)
        yield result.realize([32]), hl.active_generator_context().target().bits


@same_on_both
def test_serialization(hl, x, y, c):
    image, gain, f = scaled(hl, x, y)
    curve, out = hl.Buffer(picture(np.float32, (8,))), hl.Func("out")
    out[x, y] = f[x, y] + curve[x % 8]
    f.compute_at(out, y)
    data, params = hl.serialize_pipeline(hl.Pipeline(out), get_params=True)
    yield sorted(params), params["image"].is_buffer(), params["image"].dimensions(), params["gain"].type()
    image.set(hl.Buffer(picture()[0]))
    yield hl.deserialize_pipeline(data, {"image": image.parameter(), "gain": gain.parameter()}).realize([9, 9])
    fresh = hl.deserialize_parameters(data)
    loaded = hl.deserialize_pipeline(data, fresh)
    fresh["image"].set_buffer(hl.Buffer(picture()[2]))
    fresh["gain"].set_scalar(3.0)
    yield loaded.realize([9, 9])
