//! A slice of the fuzzer, the reproducers of faults that it has found, and checks of the fuzzer itself.

use std::path::Path;
use std::time::Duration;
use sylvite::{Arg, Error, Pipeline, Report, Result, Target, ViewMut};
use sylvite_fuzz::{Backend, Campaign, Case, Executable, Native, Tally, Worker, examine, generate, shrink};

const PROGRAM: &str = env!("CARGO_BIN_EXE_sylvite-fuzz");

/// Only a true hang takes this long, however busy the machine.
const PATIENCE: Duration = Duration::from_secs(600);

fn campaign() -> Campaign {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz");
    Campaign { program: PROGRAM.into(), jobs: 2, state: None, out, max_failures: 5, max_shrunk: 1, patience: PATIENCE }
}

#[test]
fn a_slice_of_seeds_agrees_with_the_interpreter() {
    let tally = campaign().run(&Native, 0..600).unwrap();
    assert!(tally.failures().is_empty(), "{tally}");
    for pass in ["sliding", "folding", "fusing", "vectorizing", "partitioning"] {
        assert!(tally.count(&format!("passes fired: {pass}")) > tally.programs() / 10, "{pass}\n{tally}");
    }
    assert!(tally.count("checking mode: finished") > 2 * tally.programs(), "{tally}");
    assert!(tally.count("calls: matched") > 2 * tally.programs(), "{tally}");
}

#[test]
fn every_regression_passes() {
    let mut worker = Worker::new(PROGRAM, PATIENCE);
    let mut failures = Vec::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("regressions").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let mut case: Case = std::fs::read_to_string(&path).unwrap().parse().unwrap();
        if !case.target.runs_here() {
            case.target = Target::host();
        }
        failures.extend(worker.failure(&case).unwrap().map(|failure| format!("{}: {failure}", path.display())));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_run_resumes_where_it_stopped() {
    let directory = tempfile::tempdir().unwrap();
    let state = directory.path().join("state");
    let resumable = Campaign { state: Some(state.clone()), ..campaign() };
    assert_eq!(resumable.run(&Native, 1..3).unwrap().programs(), 2);
    let resumed = resumable.run(&Native, 0..4).unwrap();
    assert_eq!(resumed, campaign().run(&Native, 0..4).unwrap());
    assert_eq!(Tally::restore(&std::fs::read_to_string(state).unwrap()), Some(resumed));
}

#[test]
fn a_case_survives_being_written_and_read() {
    for case in (0..200).map(|seed| generate(seed, &Native.targets())) {
        assert_eq!(case.to_string().parse(), Ok(case));
    }
}

#[test]
fn programs_use_every_directive() {
    let text: String = (0..3000).map(|seed| generate(seed, &Native.targets()).source).collect();
    let directives = "split fuse reorder rename unroll vectorize parallel compute_with specialize specialize_fail \
        rfactor atomic in clone_in reorder_storage align_storage bound_storage fold_storage align_bounds align_extent \
        bound bound_extent hoist_storage hoist_storage_root store_at store_root store_in prefetch stream_stores async \
        ring_buffer memoize partition partition_all compute_at compute_root compute_inline";
    for directive in directives.split_whitespace() {
        assert!(text.contains(&format!(".{directive}(")), "{directive}");
    }
}

#[test]
fn a_child_that_dies_or_stalls_fails_its_case() {
    let case = generate(0, &Native.targets());
    let kind = |mut worker: Worker| worker.failure(&case).unwrap().unwrap().kind;
    assert!(kind(Worker::new("false", PATIENCE)).starts_with("crash"));
    assert_eq!(kind(Worker::new(PROGRAM, Duration::ZERO)), "hang");
}

type Fault = fn(&mut ViewMut<'_>) -> Result<()>;

/// A back end that does something wrong after each call of a pipeline that has a `store_root`.
struct Faulty(Fault);

struct FaultyCode(Box<dyn Executable>, Option<Fault>);

impl Backend for Faulty {
    fn targets(&self) -> Vec<Target> {
        Native.targets()
    }

    fn batch_size(&self) -> usize {
        4
    }

    fn build(&self, pipelines: &[&Pipeline]) -> Vec<Result<Box<dyn Executable>>> {
        let spoil = |(code, pipeline): (Result<_>, &&Pipeline)| {
            Ok(Box::new(FaultyCode(code?, pipeline.to_text()?.contains("store_root").then_some(self.0))) as _)
        };
        Native.build(pipelines).into_iter().zip(pipelines).map(spoil).collect()
    }
}

impl Executable for FaultyCode {
    fn report(&self) -> Report {
        self.0.report()
    }

    fn call(&self, args: &[Arg<'_>], outputs: &mut [ViewMut<'_>]) -> Result<()> {
        self.0.call(args, outputs)?;
        self.1.map_or(Ok(()), |fault| fault(&mut outputs[0]))
    }
}

const FLIPS_A_BIT: Fault = |output| {
    if let Some(point) = output.view().points().nth(2) {
        output.set_word(&point, output.view().word(&point).unwrap() ^ 1);
    }
    Ok(())
};

fn stencil() -> Case {
    let text = "# call: data=1 out0=padded:(2,9)(0,4)
input in0: u16[x, y]
f0(x, y) = (in0((x - 1), y) + in0((x + 1), y))
f1(x, y) = ((f0(x, (y - 1)) * 3) + f0(x, (y + 1)))
f2(x, y) = (f1(x, y) ^ f1((x + 1), y))
output f2
schedule {
    f2.vectorize(x, 4)
    f1.compute_at(f2, y)
    f0.compute_at(f2, y)
    f0.store_root()
    f0.unroll(missing)
}";
    text.parse().unwrap()
}

fn failure_kind(fault: Fault, case: &Case) -> Option<String> {
    examine(&Faulty(fault), std::slice::from_ref(case)).remove(0).failure.map(|failure| failure.kind)
}

#[test]
fn wrong_values_and_refusals_are_noticed() {
    assert_eq!(failure_kind(|_| Ok(()), &stencil()), None);
    assert_eq!(failure_kind(FLIPS_A_BIT, &stencil()).unwrap(), "mismatch in compiled code");
    assert_eq!(failure_kind(|_| Err(Error::new("no")), &stencil()).unwrap(), "the schedule made a call fail: no");
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let small = shrink(stencil(), |case| {
        Some(failure_kind(FLIPS_A_BIT, case).is_some_and(|kind| kind == "mismatch in compiled code"))
    });
    assert_eq!(small.source, "f0(x, y) = 1\noutput f0\nschedule {\n    f0.store_root()\n}\n");
    assert_eq!(small.calls[0].to_string(), "data=1 out0=planar:(0,1)(0,3)");
}
