//! The services that compiled code calls.

mod support;

use std::collections::HashSet;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use support::{Services, call, call_with};
use sylvite_runtime::abi::{FAILED, SCRATCH_ALIGNMENT, SCRATCH_PADDING};
use sylvite_runtime::{SCRATCH_LIMIT, release_scratch, scratch_bytes, thread_count};

/// Runs the tests whose names contain `filter`, one at a time in a process of their own.
fn run_alone(filter: &str, threads: &str) -> Output {
    Command::new(std::env::current_exe().unwrap())
        .args([filter, "--include-ignored", "--test-threads=1"])
        .env("SYLVITE_NUM_THREADS", threads)
        .output()
        .unwrap()
}

fn assert_passed(output: &Output) {
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !report.contains(" 0 passed"), "{report}");
}

#[test]
fn the_pool_works_at_every_size() {
    for threads in ["1", "2", "3", "64"] {
        assert_passed(&run_alone("loops::", threads));
    }
}

#[test]
fn scratch_memory_works() {
    assert_passed(&run_alone("scratch::", "4"));
}

#[test]
fn a_bad_thread_count_is_named() {
    let output = run_alone("loops::every_task_runs_once", "many");
    assert!(String::from_utf8_lossy(&output.stdout).contains("SYLVITE_NUM_THREADS is `many`"));
}

#[test]
fn the_host_reads_and_writes_words() {
    let result = call(|services| {
        let mut word = 21;
        services.host_call(0, &mut word) + i32::from(word != 42)
    });
    assert_eq!(result, Ok(()));
}

#[test]
fn the_first_host_error_is_returned() {
    let error = call(|services| services.host_call(7, &mut 0).max(services.host_call(8, &mut 0))).unwrap_err();
    assert_eq!((error.message(), error.is_cancelled()), ("site 7", false));
}

#[test]
#[should_panic = "the host panicked"]
fn a_host_panic_resumes_in_the_caller() {
    let _ = call(|services| services.parallel_for(100, |services, _| services.host_call(1, &mut 0)));
}

#[test]
fn a_failure_without_a_reason_is_still_an_error() {
    assert!(call(|_| 5).unwrap_err().message().contains("status 5"));
}

mod loops {
    use super::*;

    fn nested_sum(services: Services, depth: u32, sum: &AtomicI64) -> i32 {
        services.parallel_for(5, |services, index| match depth {
            0 => (sum.fetch_add(index, Relaxed) < 0).into(),
            _ => nested_sum(services, depth - 1, sum),
        })
    }

    #[test]
    fn every_task_runs_once() {
        for count in (-1..70).chain([1000, 100_000]) {
            let runs: Vec<_> = (0..count).map(|_| AtomicU32::new(0)).collect();
            call(|services| services.parallel_for(count, |_, i| runs[i as usize].fetch_add(1, Relaxed) as i32))
                .unwrap();
            assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
        }
    }

    #[test]
    fn many_callers_nest_loops_at_once() {
        std::thread::scope(|scope| {
            for _ in 0..40 {
                scope.spawn(|| {
                    let sum = AtomicI64::new(0);
                    (0..50).for_each(|_| call(|services| nested_sum(services, 3, &sum)).unwrap());
                    assert_eq!(sum.into_inner(), 50 * 125 * 10);
                });
            }
        });
    }

    #[test]
    fn a_failure_stops_the_loop() {
        let error = call(|services| services.parallel_for(i64::MAX, |services, _| services.host_call(9, &mut 0)));
        assert_eq!(error.unwrap_err().message(), "site 9");
    }

    #[test]
    fn cancelling_stops_the_loop() {
        let cancel = AtomicU32::new(0);
        let cancelling = |_, _| {
            cancel.store(1, Relaxed);
            0
        };
        assert!(call_with(&cancel, |services| services.parallel_for(i64::MAX, cancelling)).unwrap_err().is_cancelled());
    }

    /// How many threads take part in a loop whose tasks all wait for each other.
    fn threads_in_a_loop() -> usize {
        let (barrier, seen) = (Barrier::new(thread_count()), Mutex::new(HashSet::new()));
        let meet = |_, _| {
            seen.lock().unwrap().insert(std::thread::current().id());
            barrier.wait();
            0
        };
        call(|services| services.parallel_for(thread_count() as i64, meet)).unwrap();
        seen.into_inner().unwrap().len()
    }

    #[test]
    #[ignore = "needs the pool to itself"]
    fn every_worker_wakes() {
        for pause in 0..200 {
            assert_eq!(threads_in_a_loop(), thread_count());
            std::thread::sleep(std::time::Duration::from_micros(pause));
        }
    }

    #[cfg(unix)]
    #[test]
    #[ignore = "needs the process to itself"]
    fn a_forked_child_has_its_own_pool() {
        threads_in_a_loop();
        let mut status = -1;
        // SAFETY: the child only runs a loop and exits.
        unsafe {
            match libc::fork() {
                0 => libc::_exit((threads_in_a_loop() != thread_count()).into()),
                child => libc::waitpid(child, &mut status, 0),
            };
        }
        assert_eq!(status, 0);
    }
}

mod scratch {
    use super::*;

    /// Allocates all the sizes, and then frees them in order.
    fn addresses(sizes: &[u64]) -> Vec<usize> {
        let addresses = Mutex::new(Vec::new());
        call(|services| {
            let mut addresses = addresses.lock().unwrap();
            addresses.extend(sizes.iter().map(|&bytes| services.allocate(bytes)));
            addresses.iter().for_each(|&address| services.free(address));
            0
        })
        .unwrap();
        addresses.into_inner().unwrap()
    }

    #[test]
    fn blocks_are_aligned_padded_and_private() {
        let check = |services: Services, index: i64| {
            let bytes = (index as usize * 7919) % 100_000;
            let address = services.allocate(bytes as u64);
            // SAFETY: the block and its padding are lent to this task.
            let block = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, bytes + SCRATCH_PADDING) };
            block.fill(index as u8);
            std::thread::yield_now();
            let good = address.is_multiple_of(SCRATCH_ALIGNMENT) && block.iter().all(|&byte| byte == index as u8);
            services.free(address);
            (!good).into()
        };
        assert_eq!(call(|services| services.parallel_for(1000, check)), Ok(()));
    }

    #[test]
    fn absurd_sizes_are_refused_by_size() {
        for (bytes, size) in [(1 << 46, "70368744177664 bytes"), (1 << 63, "GiB"), (u64::MAX, "2^64 bytes or more")] {
            let error = call(|services| if services.allocate(bytes) == 0 { FAILED } else { 0 }).unwrap_err();
            assert!(error.message().starts_with("out of memory") && error.message().contains(size), "{error}");
        }
    }

    #[test]
    #[ignore = "needs the scratch memory to itself"]
    fn live_blocks_are_staggered_and_the_last_freed_comes_back_first() {
        release_scratch();
        let first = addresses(&[1 << 22; 8]);
        assert_eq!(first.iter().map(|address| address % 4096).collect::<HashSet<_>>().len(), 8);
        assert_eq!(addresses(&[(1 << 22) - 100]), [first[7]]);
        assert_eq!(std::thread::spawn(|| addresses(&[1 << 22])).join().unwrap(), [first[7]]);
    }

    #[test]
    #[ignore = "needs the scratch memory to itself"]
    fn what_is_kept_is_limited_and_can_be_released() {
        addresses(&[SCRATCH_LIMIT as u64 / 4; 5]);
        assert!((SCRATCH_LIMIT / 2..=SCRATCH_LIMIT).contains(&scratch_bytes()));
        release_scratch();
        assert_eq!(scratch_bytes(), 0);
    }

    #[test]
    #[ignore = "needs the scratch memory to itself"]
    fn a_failed_call_leaks_nothing() {
        let leak = |services: Services, index| if services.allocate(5000) == 0 || index == 90 { FAILED } else { 0 };
        assert!(call(|services| services.parallel_for(100, leak)).is_err());
        release_scratch();
        assert_eq!(scratch_bytes(), 0);
    }

    #[test]
    #[ignore = "needs the scratch memory to itself"]
    fn another_thread_may_free_a_block() {
        call(|services| {
            let blocks: Vec<_> = (0..1000).map(|_| services.allocate(100)).collect();
            services.parallel_for(1000, |services, index| {
                services.free(blocks[index as usize]);
                std::thread::yield_now();
                0
            })
        })
        .unwrap();
        release_scratch();
        assert_eq!(scratch_bytes(), 0);
    }
}
