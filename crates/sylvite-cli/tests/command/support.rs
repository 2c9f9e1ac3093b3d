//! A directory in which to run the command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use sylvite::{Buffer, Element};
use sylvite_cli::files::{InputFile, write_output};
use tempfile::TempDir;

pub const COPY: &str = "input image: u8[x, y, c]\noutput out(x, y, c) = image(x, y, c)\n";

pub struct Folder(TempDir);

impl Folder {
    /// A directory that holds `pipeline` as `p.syl`.
    pub fn new(pipeline: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.path("p.syl"), pipeline).unwrap();
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: &str, buffer: &Buffer) -> Folder {
        write_output(&self.path(name), &buffer.view()).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Buffer {
        InputFile::read(&self.path(name)).unwrap().buffer().clone()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sylvite"));
        command.current_dir(&self.0).args(["run", "p.syl"]).args(arguments.split_whitespace());
        command
    }

    /// What the command prints on standard output.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{status}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// What the command writes to `name`.
    #[track_caller]
    pub fn result(&self, arguments: &str, name: &str) -> Buffer {
        self.run(&format!("{arguments} -o {name}"));
        self.read(name)
    }

    /// Asserts that the command fails with an error that holds each of `parts`, and changes no file.
    #[track_caller]
    pub fn assert_refused(&self, arguments: &str, parts: &[&str]) {
        let before = self.contents();
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let error = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{status}: {error}");
        assert!(error.starts_with("error: ") && parts.iter().all(|part| error.contains(part)), "{error}");
        assert!(self.contents() == before, "a file was changed");
    }

    fn contents(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let paths = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
        files.sort();
        files
    }
}

pub fn noise(extents: &[i32]) -> Buffer {
    let mut random = fastrand::Rng::with_seed(extents.iter().sum::<i32>() as u64);
    Buffer::from_fn(extents, |_| random.u8(..)).unwrap()
}

/// An image of one pixel.
pub fn pixel(channels: &[u8]) -> Buffer {
    Buffer::from_vec(&[1, 1, channels.len() as i32], channels.to_vec()).unwrap()
}

pub fn values<T: Element>(buffer: &Buffer) -> Vec<T> {
    buffer.to_vec().unwrap()
}

pub fn extents(buffer: &Buffer) -> Vec<i32> {
    buffer.view().extents().to_vec()
}
