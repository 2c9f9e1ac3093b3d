//! What concerns the whole process: finding the library, memory, forking and exiting.

use std::process::{Command, Output};
use std::sync::mpsc;
use sylvite_llvm::{Code, Machine, Options, compile, describe, load};

const IR: &str = "@table = global [4096 x i8] zeroinitializer
    declare float @floorf(float)
    define float @f(float %x) { store i8 1, ptr @table  %y = call float @floorf(float %x) nobuiltin  ret float %y }";

fn object() -> Vec<u8> {
    let options = Options { passes: "default<O2>", ..Options::default() };
    compile(IR, &Machine::host().unwrap(), &options).unwrap()
}

fn works(code: &Code) -> bool {
    // SAFETY: that is the type of `f`.
    let f: extern "C" fn(f32) -> f32 = unsafe { std::mem::transmute(code.symbol("f").unwrap()) };
    f(2.5) == 2.0
}

/// A command that runs one test of `alone`, in a process of its own.
fn alone(test: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([&format!("alone::{test}"), "--exact", "--ignored", "--nocapture"]);
    command
}

fn assert_passed(output: Output) {
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("running 1 test"),
        "{output:?}"
    );
}

#[test]
fn the_setting_may_name_a_file_or_a_directory() {
    let description = describe().unwrap();
    let file = std::path::Path::new(description.split_once(" at ").unwrap().1);
    for setting in [file, file.parent().unwrap()] {
        assert_passed(alone("load_once").env("SYLVITE_LLVM", setting).output().unwrap());
    }
}

#[test]
fn a_bad_setting_says_how_to_get_llvm() {
    for setting in ["no-such-library.so", env!("CARGO_MANIFEST_DIR"), env!("CARGO_MANIFEST_PATH")] {
        let report =
            String::from_utf8(alone("load_once").env("SYLVITE_LLVM", setting).output().unwrap().stderr).unwrap();
        assert!(
            report.contains(&format!("SYLVITE_LLVM is `{setting}`")) && report.contains("help: install"),
            "{report}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn dropped_code_is_freed() {
    assert_passed(alone("load_and_drop").output().unwrap());
}

#[test]
fn a_forked_child_runs_old_code_and_compiles_new() {
    assert_passed(alone("fork").output().unwrap());
}

#[test]
fn exiting_is_safe_while_threads_compile() {
    for _ in 0..10 {
        assert_passed(alone("exit_while_compiling").output().unwrap());
    }
}

mod alone {
    use super::*;

    #[test]
    #[ignore = "another test runs it in a process of its own"]
    fn load_once() {
        assert!(works(&load(&[object()]).unwrap()));
    }

    #[cfg(target_os = "linux")]
    #[test]
    #[ignore = "another test runs it in a process of its own"]
    fn load_and_drop() {
        let objects = [object()];
        let resident_pages_after = |rounds| {
            assert!((0..rounds).all(|_| works(&load(&objects).unwrap())));
            let statistics = std::fs::read_to_string("/proc/self/statm").unwrap();
            statistics.split(' ').nth(1).unwrap().parse::<i64>().unwrap()
        };
        let (before, after) = (resident_pages_after(100), resident_pages_after(2000));
        assert!(after - before < 100, "grew from {before} to {after} pages");
    }

    #[test]
    #[ignore = "another test runs it in a process of its own"]
    fn fork() {
        let (old, mut status) = (load(&[object()]).unwrap(), -1);
        // SAFETY: no other thread of this process is at work.
        unsafe {
            match libc::fork() {
                0 => libc::exit((!works(&old) || !works(&load(&[object()]).unwrap())).into()),
                child => libc::waitpid(child, &mut status, 0),
            };
        }
        assert_eq!(status, 0);
    }

    #[test]
    #[ignore = "another test runs it in a process of its own"]
    fn exit_while_compiling() {
        let (sender, receiver) = mpsc::channel();
        for sender in [sender.clone(), sender.clone(), sender] {
            std::thread::spawn(move || {
                loop {
                    let _ = sender.send(works(&load(&[object()]).unwrap()));
                }
            });
        }
        assert_eq!(receiver.recv(), Ok(true));
    }
}
