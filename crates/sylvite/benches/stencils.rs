//! Times three stencil pipelines on a 1536x2560 image: `cargo bench -p sylvite`.

#[path = "../tests/it/stencils.rs"]
mod stencils;

use std::time::Instant;
use sylvite::{Buffer, ElementType, Pipeline, Result, Target};

const SIZE: [i32; 2] = [1536, 2560];
const CALLS: usize = 201;

fn image(element: ElementType, margin: i32, channels: Option<i32>, interleaved: bool) -> Result<Buffer> {
    let extents: Vec<_> = SIZE.iter().map(|side| side - margin).chain(channels).collect();
    let values = match element {
        ElementType::U16 => Buffer::from_fn(&extents, |_| fastrand::u16(..4096))?,
        _ => Buffer::from_fn(&extents, |_| 0.01 + fastrand::f32())?,
    };
    if interleaved && channels.is_some() { values.view().to_buffer(&[2, 0, 1]) } else { Ok(values) }
}

fn main() -> Result<()> {
    println!("{:24}{:>10}{:>14}", "ms", "run", "compile");
    for workload in stencils::all(Target::from_environment()?) {
        for interleaved in
            [false, true].into_iter().filter(|&interleaved| !interleaved || workload.channels[0].is_some())
        {
            // Calls alternate between two images, so that neither stays in the cache unfairly.
            let pair = || {
                Ok((
                    image(workload.element, 0, workload.channels[0], interleaved)?,
                    image(workload.element, workload.margin, workload.channels[1], interleaved)?,
                ))
            };
            let mut calls = [pair()?, pair()?];
            let started = Instant::now();
            let kernel = Pipeline::new(&workload.output).compile()?;
            kernel.run((&calls[0].0,), &mut calls[0].1)?;
            let first = started.elapsed();
            let mut times = Vec::new();
            for call in 0..CALLS {
                let ((input, output), started) = (&mut calls[call % 2], Instant::now());
                kernel.run((&*input,), output)?;
                times.push(started.elapsed());
            }
            times.sort();
            let (name, run) =
                (format!("{}{}", workload.name, if interleaved { ", interleaved" } else { "" }), times[CALLS / 2]);
            println!("{name:24}{:10.3}{:14.3}", run.as_secs_f64() * 1e3, first.saturating_sub(run).as_secs_f64() * 1e3);
        }
    }
    Ok(())
}
