//! External stages that a C function computes.

use std::ffi::{c_int, c_void};
use sylvite::{Buffer, CBuffer, CType, ElementType, ExternalFn, Pipeline};

const PIPELINE: &str = "
input image: i16[x, y]
param limit: i8
extern steps(x, y): (i16, f32) = differences(image(x - 1, y), image(x + 1, y), limit, 0.5)
output out(x, y) = steps(x + 1, y)[0] + steps(x + 1, y)[1]
";

const WRONG_TYPE: c_int = 3;
const NEGATIVE_LIMIT: c_int = 7;

/// # Safety
/// `buffer` has two axes, and covers the point.
unsafe fn address<T>(buffer: &CBuffer, point: [i32; 2]) -> *mut T {
    // SAFETY: as the caller promises.
    unsafe {
        let dims = std::slice::from_raw_parts(buffer.dim, buffer.dimensions as usize);
        let offset: i32 = dims.iter().zip(point).map(|(dim, at)| (at - dim.min) * dim.stride).sum();
        buffer.host.cast::<T>().offset(offset as isize)
    }
}

/// # Safety
/// The arguments are those that `PIPELINE` declares.
unsafe extern "C" fn differences(arguments: *mut *mut c_void) -> c_int {
    // SAFETY: as the caller promises; and only the declared footprint is read.
    unsafe {
        let [image, limit, scale, limited, scaled] = arguments.cast::<[*mut c_void; 5]>().read();
        let [image, limited, scaled] = [image, limited, scaled].map(|buffer| &*buffer.cast::<CBuffer>());
        let (limit, scale) = (limit.cast::<i8>().read(), scale.cast::<f32>().read());
        if [image.element, scaled.element] != [(0, 16), (2, 32)].map(|(code, bits)| CType { code, bits, lanes: 1 }) {
            return WRONG_TYPE;
        }
        if limit < 0 {
            return NEGATIVE_LIMIT;
        }
        let [columns, rows] = [0, 1].map(|axis| limited.dim.add(axis).read()).map(|dim| dim.min..dim.min + dim.extent);
        for (x, y) in rows.flat_map(|y| columns.clone().map(move |x| (x, y))) {
            let step = *address::<i16>(image, [x + 1, y]) - *address::<i16>(image, [x - 1, y]);
            *address(limited, [x, y]) = step.min(limit.into());
            *address(scaled, [x, y]) = f32::from(step) * scale;
        }
        0
    }
}

fn pipeline(schedule: &str) -> Pipeline {
    // SAFETY: `differences` has no state, and touches only what `PIPELINE` declares.
    let code = unsafe { ExternalFn::from_c("differences", differences) };
    Pipeline::parse(&format!("{PIPELINE}{schedule}"), "steps.syl").unwrap().with_external(code)
}

#[test]
fn a_c_function_gets_its_buffers_and_scalars() {
    let value = |x: i32, y: i32| (x * x * y) as i16;
    let stored = Buffer::from_fn(&[5, 12], |at| value(at[1], at[0])).unwrap();
    let image = stored.view().permute(&[1, 0]).unwrap();
    let step = |at: &[i32]| value(at[0] + 2, at[1]) - value(at[0], at[1]);
    let expected = Buffer::from_fn(&[10, 5], |at| f32::from(step(at).min(50) + step(at) / 2)).unwrap();
    for schedule in ["", "schedule {\nout.parallel(y)\nsteps.compute_at(out, y)\n}"] {
        let [mut compiled, mut interpreted] = [(); 2].map(|()| Buffer::zeros(ElementType::F32, &[10, 5]).unwrap());
        pipeline(schedule).compile().unwrap().run((image.clone(), 50_i8), &mut compiled).unwrap();
        pipeline(schedule).interpret((image.clone(), 50_i8), &mut interpreted).unwrap();
        assert_eq!([compiled.as_bytes(), interpreted.as_bytes()], [expected.as_bytes(); 2]);
    }
}

#[test]
fn a_status_other_than_zero_fails_the_call() {
    let image = Buffer::zeros(ElementType::I16, &[4, 1]).unwrap();
    let mut out = Buffer::zeros(ElementType::F32, &[2, 1]).unwrap();
    let compiled = pipeline("").compile().unwrap().run((&image, -1_i8), &mut out);
    for outcome in [compiled, pipeline("").interpret((&image, -1_i8), &mut out)] {
        assert_eq!(outcome.unwrap_err().message(), "the external function `differences` failed: it returned 7");
    }
}
