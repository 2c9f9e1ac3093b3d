"""Threads, processes, signals, caching and errors."""

import contextlib
import inspect
import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sylvite as hl

x, y = hl.vars("x y")


def affine():
    image, gain, f = hl.ImageParam(hl.Int(32), 1, "image"), hl.Param(hl.Int(32), "gain"), hl.Func("f")
    f[x] = image[x] * gain + hl.Buffer(np.array([10, 20], np.int32))[x % 2]
    return image, gain, f.parallel(x, 4)


def test_many_threads_share_one_callable():
    image, gain, f = affine()
    call, source = f.compile_to_callable([image, gain]), np.arange(999, dtype=np.int32)

    def is_right(gain):
        out = np.empty_like(source)
        call(source[:: 1 if gain % 2 else -1], gain, out)
        return (out == source[:: 1 if gain % 2 else -1] * gain + 10 + source % 2 * 10).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(400)))


def test_two_calls_cannot_race_on_an_array():
    inside, finish, out = threading.Event(), threading.Event(), np.zeros(2, np.int32)

    class Stalling(io.StringIO):
        def write(self, text):
            inside.set()
            finish.wait()

    slow, quick = (hl.lambda_func(x, value).compile_to_callable([]) for value in (hl.print(x), x))
    with contextlib.redirect_stdout(Stalling()), ThreadPoolExecutor(1) as pool:
        running = pool.submit(slow, out[:1])
        inside.wait()
        try:
            quick(out[1:])
            with pytest.raises(hl.HalideError, match="another call"):
                quick(out)
        finally:
            finish.set()
        running.result()
    quick(out)


ENDLESS = """
    import os, signal, threading, time
    import numpy as np, sylvite as hl

    x, f, count = hl.Var("x"), hl.Func("f"), hl.Param(hl.Int(32))
    r = hl.RDom([(0, 10_000), (0, count)])
    f[x] = hl.u32(x)
    f[x] = f[x] * f[x] + hl.u32(r.x ^ r.y)
    f.update().parallel(x)
    call, out = f.compile_to_callable([count]), np.zeros(4, np.uint32)
    call(1, out)
"""


def test_ctrl_c_from_a_thread_that_runs_during_the_call_ends_it(python):
    script = """
    for _ in range(2):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        time.sleep(0.01)
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            call(2**30, out)
        except KeyboardInterrupt:
            print("interrupted")
        call(2, out)
    """
    assert python(ENDLESS + script).split() == ["interrupted"] * 2


def test_a_handler_that_does_not_raise_lets_the_call_finish(python):
    script = """
    signal.signal(signal.SIGINT, lambda *_: print("handled"))
    time.sleep(0.01)
    timer = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    call(2**13, out)
    timer.join()
    time.sleep(0.01)
    """
    assert python(ENDLESS + script).split() == ["handled"]


def test_a_forked_child_calls_and_compiles(python):
    script = """
    call(3, out)
    expected = out.copy()
    if (child := os.fork()) == 0:
        out.fill(0)
        call(3, out)
        os._exit(0 if (out == expected).all() and hl.lambda_func(x, x).parallel(x).realize([9])[8] == 8 else 1)
    print(os.waitpid(child, 0)[1])
    """
    assert python(ENDLESS + script).split() == ["0"]


def test_importing_needs_nothing_else(python):
    assert python("import sys, sylvite; print('numpy' in sys.modules)").split() == ["False"]


def test_a_callable_is_pickled_with_its_buffers_names_and_requirements():
    image, gain, f = affine()
    pipeline, out = hl.Pipeline(f), np.zeros(3, np.int32)
    pipeline.add_requirement(gain > 0, "gain is", gain)
    call = pickle.loads(pickle.dumps(pipeline.compile_to_callable([gain, image])))
    call(2, f=out, image=np.arange(3, dtype=np.int32))
    assert out.tolist() == [10, 22, 14]
    with pytest.raises(hl.HalideError, match="gain is -1"):
        call(-1, out.copy(), out)


def test_a_pipeline_is_pickled_with_what_is_set():
    image, gain, f = affine()
    image.set(np.arange(3, dtype=np.int32))
    gain.set(2)
    assert np.asarray(pickle.loads(pickle.dumps(hl.Pipeline(f))).realize([3])).tolist() == [10, 22, 14]


def test_a_saved_pipeline_takes_the_users_parameters(tmp_path):
    image, gain, f = affine()
    params, out = hl.serialize_pipeline(hl.Pipeline(f), tmp_path / "saved", get_params=True), np.zeros(2, np.int32)
    hl.deserialize_pipeline(tmp_path / "saved", params).compile_to_callable([gain, image])(3, np.ones_like(out), out)
    assert out.tolist() == [13, 23]
    with pytest.raises(hl.HalideError, match="another type"):
        hl.deserialize_pipeline(tmp_path / "saved", {"gain": params["image"]})


@pytest.mark.parametrize("data", [b"", b"\xff", b"[]", b'{"format": "other"}', b'{"format": "sylvite pipeline 1"}'])
def test_other_data_is_not_a_pipeline(data):
    with pytest.raises(hl.HalideError):
        hl.deserialize_pipeline(data)


def test_realize_sees_later_schedules_levels_and_updates(capsys):
    producer, consumer, level = hl.Func("producer"), hl.Func("consumer"), hl.LoopLevel.root()
    producer[x] = x
    consumer[x] = producer[x] + producer[x + 1]

    def stores():
        consumer.realize([3])
        return capsys.readouterr().out.count("Store")

    assert stores() == 0
    producer.compute_at(level).trace_stores()
    assert stores() == 4
    level.set(hl.LoopLevel(consumer, x))
    assert stores() == 6
    consumer[x] *= 2
    assert consumer.realize([3])[2] == 10


def test_loads_of_an_input_are_traced(capsys):
    image, gain, f = affine()
    gain.set(1)
    image.trace_loads()
    image.set(np.array([7], np.int32))
    f.realize([1])
    assert "(0) = 7" in capsys.readouterr().out


def test_a_strict_target_rounds_each_product():
    a = hl.Param(hl.Float(32), 1 + 2**-12)
    f = hl.Func(a * a - (1 + 2**-11))
    assert f.realize([], hl.get_host_target().with_feature(hl.TargetFeature.StrictFloat))[()] == 0


def test_an_empty_output_over_an_empty_input():
    edge = hl.BoundaryConditions.repeat_edge(np.zeros((0, 0), np.uint8))
    assert np.asarray(hl.lambda_func(x, y, edge[x, y]).realize([0, 0])).shape == (0, 0)


def test_a_very_long_expression():
    value = hl.u32(x)
    for _ in range(50_000):
        value = (value ^ 5) + 3
    assert len(repr(value)) < 10_000
    hl.lambda_func(x, value).compile_jit()


def test_a_generator_is_found_by_its_names():
    @hl.alias(calls_thrice={"times": 3})
    @hl.generator()
    class Multiples:
        times = hl.GeneratorParam(2)
        out = hl.OutputBuffer(hl.Int(32), 1)

        def generate(self):
            self.out[x] = x * self.times

    out, host = np.zeros(2, np.int32), hl.get_host_target()
    for name, options, last in [("Multiples", {}, 2), ("calls_thrice", {}, 3), ("calls_thrice", {"times": "5"}, 5)]:
        hl.create_callable_from_generator(host, name, options)(out)
        assert out[1] == last
    with pytest.raises(hl.HalideError, match="no option `tims`"):
        hl.create_callable_from_generator(host, "Multiples", {"tims": 1})


def points_at(error, action):
    return f"--> {__file__}:{inspect.getsourcelines(action)[1]}" in str(error.value)


def test_errors_point_at_the_users_line():
    f, image = hl.Func("f"), hl.Buffer(np.zeros(4, np.int32), "image")
    define = lambda: f.__setitem__(x, image[x - 1])  # noqa: E731
    schedule = lambda: f.vectorize(y, 4)  # noqa: E731
    for immediate in (
        lambda: hl.u8(x) + 256,
        lambda: hl.sum(x),
        lambda: image.dim(3),
    ):
        with pytest.raises(hl.HalideError) as error:
            immediate()
        assert points_at(error, immediate)
    for later in (define, schedule):
        later()
        with pytest.raises(hl.HalideError) as error:
            f.realize([4])
        assert points_at(error, later)


def test_python_cannot_branch_on_an_expression():
    with pytest.raises(ValueError, match="select"):
        max(x + 1, 2)


@pytest.mark.parametrize(
    ("args", "named", "message"),
    [
        (2, {}, "takes 3 arguments"),
        (3, {"gain": 1}, "`gain` is given twice"),
        (2, {"out": 1}, "no argument `out`"),
        (1, {"gain": 1}, "`f` is not given"),
    ],
)
def test_a_wrong_call_says_how_to_call(args, named, message):
    image, gain, f = affine()
    with pytest.raises(hl.HalideError, match=message) as error:
        f.compile_to_callable([image, gain])(*[np.zeros(1, np.int32), 1, np.zeros(1, np.int32)][:args], **named)
    assert "(image, gain, f)" in str(error.value)


def test_a_parameter_that_was_never_set_is_an_error():
    x, f, gain = hl.Var("x"), hl.Func("f"), hl.Param(hl.Float(32), "gain")
    f[x] = x * gain
    with pytest.raises(hl.HalideError, match="no value was set for `gain`"):
        f.realize([4])
