use crate::stencils;
use crate::support::{assert_same, blank, noise, targets};
use sylvite::Pipeline;

#[test]
fn stencils_match_the_interpreter_at_every_size_and_layout() {
    for target in targets() {
        for workload in stencils::all(target) {
            let pipeline = Pipeline::new(&workload.output).with_target(target);
            let kernel = pipeline.compile().unwrap();
            for side in [0, 1, 7, 17, 333] {
                let extents =
                    |side: i32, channels: Option<i32>| [side, side].into_iter().chain(channels).collect::<Vec<_>>();
                let planar =
                    noise(blank(workload.element, &extents(side + workload.margin, workload.channels[0]), false), 1);
                let mut expected = blank(workload.element, &extents(side, workload.channels[1]), false);
                pipeline.interpret((&planar,), &mut expected).unwrap();
                for interleaved in [false, true] {
                    let mut input = blank(workload.element, &planar.view().extents(), interleaved);
                    input.view_mut().copy_from(&planar.view()).unwrap();
                    let mut actual = blank(workload.element, &expected.view().extents(), interleaved);
                    kernel.run((&input,), &mut actual).unwrap();
                    assert_same(
                        &actual,
                        &expected,
                        &format!("{} on {target}, side {side}, interleaved {interleaved}", workload.name),
                    );
                }
            }
        }
    }
}
