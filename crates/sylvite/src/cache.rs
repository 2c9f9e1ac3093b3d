//! The disk cache of compiled code. It only ever saves time: whatever goes wrong with it counts as a miss.
//!
//! An entry is named by a hash of all that it was made from, and starts with a keyed hash of its contents. It is
//! written to a temporary file and renamed, so that other processes see all of it or none.

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, DirBuilder};
use std::hash::{Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use sylvite_lang::Snapshot;

/// Entries are spread over this many folders, and each folder is kept below its share of 256 MiB.
const SHARDS: u8 = 32;
const SHARD_BYTES: u64 = 8 << 20;

/// What a file costs on disk at the least.
const BLOCK_BYTES: u64 = 4096;

/// Names one entry.
#[derive(Clone, Copy)]
struct Key(blake3::Hash);

/// Collects what a key is made from.
#[derive(Default)]
struct Ingredients(Vec<u8>);

impl Hasher for Ingredients {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes are hashed as a whole")
    }
}

impl Key {
    fn of(ingredients: impl Hash) -> Key {
        let mut bytes = Ingredients::default();
        ingredients.hash(&mut bytes);
        Key(blake3::hash(&bytes.0))
    }

    /// The key of something that is made from this and `more`.
    fn with(self, more: impl Hash) -> Key {
        Key::of((self.0.as_bytes(), more))
    }
}

/// The part of the cache that holds one pipeline's code.
pub(crate) struct Cache {
    folder: &'static Path,
    key: Key,
}

/// `SYLVITE_CACHE_DIR`, or the user's cache folder. An empty name turns the cache off.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let parent = std::env::var_os("SYLVITE_CACHE_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("sylvite")))?;
    let folder = Some(parent).filter(|parent| !parent.as_os_str().is_empty())?.join("code");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    // The entries are run as code, so nobody else may be able to put one there.
    let metadata = fs::symlink_metadata(&folder).ok()?;
    (metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o077 == 0)
        .then(|| fs::canonicalize(folder).ok())?
});

/// Tells this build of the compiler, this LLVM and this processor from all others.
static COMPILER: LazyLock<Option<Key>> = LazyLock::new(|| {
    let (binary, machine) = (fs::metadata(sylvite_llvm::own_binary()?).ok()?, sylvite_llvm::Machine::host().ok()?);
    let build = (env!("CARGO_PKG_VERSION"), binary.ino(), binary.len(), binary.ctime(), binary.ctime_nsec());
    Some(Key::of((build, sylvite_llvm::describe().ok()?, machine.cpu, machine.features)))
});

impl Cache {
    /// `None` if there is no cache, if its use would hide debugging output, or if the pipeline holds foreign code.
    pub fn of(snapshot: &Snapshot) -> Option<Cache> {
        let algorithm = &snapshot.algorithm;
        (sylvite_lower::debug_level() == 0 && algorithm.funcs.iter().all(|func| func.external.is_none()))
            .then_some(())?;
        let folder = FOLDER.as_deref()?;
        let outline = format!("{:?}{:?}{:?}", algorithm.funcs, algorithm.outputs, snapshot.schedule);
        Some(Cache { folder, key: (*COMPILER)?.with((&algorithm.ir, outline, algorithm.fast_math)) })
    }

    /// The part that holds what is made from this pipeline and `more`.
    pub fn with(&self, more: impl Hash) -> Cache {
        Cache { folder: self.folder, key: self.key.with(more) }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{:02}/{}", self.key.0.as_bytes()[0] % SHARDS, self.key.0))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let file = fs::read(self.path()).ok()?;
        let (seal, contents) = file.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (blake3::keyed_hash(self.key.0.as_bytes(), contents) == *seal).then(|| postcard::from_bytes(contents).ok())?
    }

    /// Returns `None` if the value was not written.
    pub fn write(&self, value: &impl Serialize) -> Option<()> {
        let (path, contents) = (self.path(), postcard::to_stdvec(value).ok()?);
        let (shard, room) = (path.parent()?, SHARD_BYTES.checked_sub(contents.len() as u64 + BLOCK_BYTES)?);
        DirBuilder::new().recursive(true).mode(0o700).create(shard).ok()?;
        trim(shard, room)?;
        let mut file = tempfile::NamedTempFile::new_in(shard).ok()?;
        file.write_all(&[blake3::keyed_hash(self.key.0.as_bytes(), &contents).as_bytes(), &contents[..]].concat())
            .ok()?;
        file.persist(&path).ok().map(drop)
    }
}

/// Removes the oldest files until the rest fit in `room` bytes.
fn trim(shard: &Path, mut room: u64) -> Option<()> {
    let described = |entry: fs::DirEntry| {
        entry.metadata().ok().map(|file| ((file.mtime(), file.mtime_nsec()), file.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(shard).ok()?.flatten().filter_map(described).collect();
    files.sort_unstable();
    for (_, bytes, path) in files.into_iter().rev() {
        let left = room.checked_sub(bytes.next_multiple_of(BLOCK_BYTES));
        room = left.unwrap_or(0);
        // Another process may have removed it first.
        _ = left.is_none() && fs::remove_file(path).is_ok();
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_in(folder: &tempfile::TempDir) -> Cache {
        Cache { folder: Box::leak(folder.path().into()), key: Key::of("test") }
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, other) = (cache_in(&folder), cache_in(&folder).with(1));
        assert_eq!((cache.write(&vec![7u8; 100]), other.write(&())), (Some(()), Some(())));
        assert_eq!(cache.read(), Some(vec![7u8; 100]));

        let whole = fs::read(cache.path()).unwrap();
        fs::write(other.path(), &whole).unwrap();
        assert_eq!(other.read::<Vec<u8>>(), None);
        for damaged in [&whole[..0], &whole[..60], &[&whole[..whole.len() - 1], &[8]].concat()] {
            fs::write(cache.path(), damaged).unwrap();
            assert_eq!(cache.read::<Vec<u8>>(), None);
        }
    }

    #[test]
    fn the_oldest_entries_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let shard = cache_in(&folder).path().parent().unwrap().to_owned();
        let neighbours: Vec<_> = (0..1000)
            .map(|n| cache_in(&folder).with(n))
            .filter(|cache| cache.path().starts_with(&shard))
            .take(12)
            .collect();
        neighbours.iter().for_each(|cache| cache.write(&"x".repeat(1 << 20)).unwrap());
        assert_eq!(neighbours.iter().filter(|cache| cache.read::<String>().is_some()).count(), 7);
        assert!(neighbours[11].read::<String>().is_some());
        assert_eq!(neighbours[0].write(&"x".repeat(9 << 20)), None);
    }

    #[test]
    fn a_folder_that_cannot_be_written_only_misses() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache { folder: Box::leak(file.path().into()), key: Key::of("test") };
        assert_eq!((cache.write(&1u8), cache.read::<u8>()), (None, None));
    }
}
