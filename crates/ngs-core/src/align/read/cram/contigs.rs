//! The reference, as noodles' CRAM decoder wants it.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Context;
use noodles::fasta;

use crate::reference::Reference;

/// noodles wants whole contigs in memory. All readers share this cache of the latest ones.
pub struct ContigCache {
    pub(super) reference: Option<Arc<Reference>>,
    loaded: Arc<Mutex<Vec<usize>>>,
    pub(super) repository: fasta::Repository,
}

struct Loader {
    reference: Option<Arc<Reference>>,
    loaded: Arc<Mutex<Vec<usize>>>,
}

impl fasta::repository::Adapter for Loader {
    fn get(&mut self, name: &[u8]) -> Option<io::Result<fasta::Record>> {
        let load = || {
            let name = String::from_utf8_lossy(name);
            let reference = self.reference.as_ref().context("CRAM needs its reference: give -r ref.fa")?;
            let contig = reference.find(&name).ok_or_else(|| reference.missing("CRAM", &name))?;
            let mut letters = Vec::new();
            reference.fetch_letters(contig, 0..usize::MAX, &mut letters);
            self.loaded.lock().unwrap_or_else(PoisonError::into_inner).push(letters.len());
            anyhow::Ok(fasta::Record::new(fasta::record::Definition::new(&*name, None), letters.into()))
        };
        Some(load().map_err(io::Error::other))
    }
}

impl ContigCache {
    pub fn new(reference: Option<Arc<Reference>>) -> Self {
        let loaded = Arc::default();
        let loader = Loader { reference: reference.clone(), loaded: Arc::clone(&loaded) };
        Self { reference, loaded, repository: fasta::Repository::new(loader) }
    }

    /// Sorted input never returns to a contig, so forget them once several large ones are held.
    /// Unsorted input needs them all in every container, and would only load them again.
    pub(super) fn trim(&self) {
        const BASES_KEPT: usize = 32 << 20;
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.len() > 2 && loaded.iter().sum::<usize>() > BASES_KEPT {
            loaded.clear();
            drop(loaded);
            self.repository.clear();
        }
    }
}
