//! Which files this process reads, so that no output replaces one of them.

use std::{
    collections::BTreeSet,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    sync::{Mutex, PoisonError},
};

type Identity = (u64, u64, i64, i64, u64);

static INPUTS: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());

/// Time and size tell a file from a deleted one whose inode it took over.
fn identity(file: &Metadata) -> Identity {
    (file.dev(), file.ino(), file.mtime(), file.mtime_nsec(), file.size())
}

pub(super) fn remember_input(file: &Metadata) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).insert(identity(file));
}

pub(super) fn is_input(file: &Metadata) -> bool {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).contains(&identity(file))
}
