//! Outcomes that are kept: within a run in memory, and between runs as one small file each.
//!
//! A file appears by renaming, so another process sees all of it or none, and a killed one leaves
//! at most a temporary file. Nothing that is read is trusted: it must match its checksum, and a
//! find is proved again.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, OnceLock};

use atomic_write_file::AtomicWriteFile;
use rustc_hash::FxHashMap;

use super::find::{Cut, Find, SearchOutcome};
use crate::digest::Digest;
use crate::machine::table::Weights;
use crate::machine::target::Machine;

/// How many outcomes are kept in memory before all are forgotten.
const MAX_REMEMBERED: usize = 1 << 16;

/// A directory that keeps what `-O3` found, and what it searched in vain. Processes may share it.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    warn: fn(&str),
}

/// Why an entry is ignored.
#[derive(Debug, thiserror::Error)]
enum BadEntry {
    #[error(transparent)]
    Unreadable(io::Error),
    #[error("it is damaged")]
    Damaged,
    #[error("its answer is wrong")]
    Wrong,
}

impl Cache {
    /// Makes the directory if it is missing. `warn` is told of entries that are damaged or that
    /// cannot be written; neither stops a run or changes its result.
    pub fn open(folder: impl Into<PathBuf>, warn: fn(&str)) -> io::Result<Cache> {
        let folder = folder.into();
        fs::create_dir_all(&folder).map(|()| Cache { folder, warn })
    }

    fn path(&self, key: u128) -> PathBuf {
        let name = format!("{key:032x}");
        self.folder.join(&name[..2]).join(&name[2..])
    }

    fn read(&self, key: u128, holds: impl Fn(&Find) -> bool) -> Option<SearchOutcome> {
        let path = self.path(key);
        let outcome = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => Err(BadEntry::Unreadable(error)),
            Ok(bytes) => decode(key, &bytes).ok_or(BadEntry::Damaged),
        };
        let checked = outcome.and_then(|outcome| match outcome.find.as_ref().is_none_or(holds) {
            true => Ok(SearchOutcome { is_cached: true, ..outcome }),
            false => Err(BadEntry::Wrong),
        });
        let warn =
            |why| (self.warn)(&format!("{}: this cache entry is ignored: {why}", path.display()));
        checked.map_err(warn).ok()
    }

    fn write(&self, key: u128, outcome: &SearchOutcome) -> io::Result<()> {
        let path = self.path(key);
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(encode(key, outcome).as_bytes())?;
        file.commit()
    }
}

/// A checksum on the first line, and the outcome as JSON on the second.
fn encode(key: u128, outcome: &SearchOutcome) -> String {
    let body = serde_json::to_string(outcome).expect("an outcome is plain data") + "\n";
    format!("{}\n{body}", Digest::of((key, &body)))
}

fn decode(key: u128, bytes: &[u8]) -> Option<SearchOutcome> {
    let (checksum, body) = str::from_utf8(bytes).ok()?.split_once('\n')?;
    (checksum == Digest::of((key, body)).to_string()).then(|| serde_json::from_str(body).ok())?
}

/// The outcomes of one run, in front of its cache.
pub struct Memory {
    outcomes: Mutex<FxHashMap<u128, Arc<OnceLock<SearchOutcome>>>>,
    cache: Option<Cache>,
    /// Stands for the build, the target, its rule and cost files, the objective and the disabled
    /// instructions.
    setting: Digest,
    complaint: Once,
}

impl Memory {
    pub fn new(
        cache: Option<Cache>,
        machine: &Machine,
        weights: Weights,
        disabled: &[usize],
    ) -> Memory {
        let (target, files) = (machine.target, machine.library.files());
        let setting = cache
            .as_ref()
            .map(|_| Digest::of((Digest::of_build(), target, files, weights, disabled)));
        Memory {
            outcomes: Mutex::default(),
            cache,
            setting: setting.unwrap_or_default(),
            complaint: Once::new(),
        }
    }

    /// The outcome that was kept for a cut, if its find `holds`, or else a new one from `search`.
    pub fn recall(
        &self,
        cut: &Cut,
        budget: u64,
        holds: impl Fn(&Find) -> bool,
        search: impl FnOnce() -> SearchOutcome,
    ) -> SearchOutcome {
        let key = self.key(cut, budget);
        let fetch = || {
            let Some(cache) = &self.cache else { return search() };
            cache.read(key, holds).unwrap_or_else(|| {
                let outcome = search();
                if let Err(error) = cache.write(key, &outcome) {
                    let folder = cache.folder.display();
                    let message = format!("{folder}: the cache cannot be written: {error}");
                    self.complaint.call_once(|| (cache.warn)(&message));
                }
                outcome
            })
        };
        self.slot(key).get_or_init(fetch).clone()
    }

    /// Threads that meet the same cut share a slot. So it is searched once, and what this run wrote
    /// is not reported as an earlier run's.
    fn slot(&self, key: u128) -> Arc<OnceLock<SearchOutcome>> {
        let mut outcomes = self.outcomes.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if outcomes.len() >= MAX_REMEMBERED {
            outcomes.clear();
        }
        Arc::clone(outcomes.entry(key).or_default())
    }

    fn key(&self, cut: &Cut, budget: u64) -> u128 {
        let Cut { dag, facts, premises, seeds, root, place, half, length, weight, waits, is_wide } =
            cut;
        let nodes = [dag, &premises.dag].map(|dag| dag.iter().collect::<Vec<_>>());
        let (given, wanted) = ((facts, &premises.conditions, seeds), (root, place, half, is_wide));
        Digest::of((self.setting, budget, nodes, given, wanted, length, weight, waits)).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Dag, Type};
    use crate::machine::table::Place;
    use crate::machine::target::Target;
    use crate::optimize::enumerate::operand::RegisterSource;

    #[test]
    fn threads_that_meet_the_same_cut_search_it_once() {
        let machine = "aarch64".parse::<Target>().unwrap().load(&[]).unwrap();
        let memory = Memory::new(None, &machine, Weights::default(), &[]);
        let (mut dag, bank) = (Dag::default(), machine.table().bank_named("gpr").unwrap());
        let (root, place) = (dag.input(Type::int(32)), Place { bank, pinned: None });
        let cut = Cut {
            dag,
            facts: vec![],
            premises: Default::default(),
            seeds: vec![],
            root,
            place,
            half: None,
            length: 1,
            weight: 1,
            waits: false,
            is_wide: false,
        };
        let searches = Mutex::new(0);
        let search = || {
            *searches.lock().unwrap() += 1;
            std::thread::sleep(std::time::Duration::from_millis(50));
            SearchOutcome::default()
        };
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| memory.recall(&cut, 1, |_| true, search));
            }
        });
        assert_eq!(*searches.lock().unwrap(), 1);
    }

    #[test]
    fn an_entry_is_read_only_if_it_is_whole_and_right() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path(), |_| {}).unwrap();
        let find = Find::new(Vec::new(), RegisterSource::Seed(0), 0);
        cache
            .write(7, &SearchOutcome { find: Some(find.clone()), ..SearchOutcome::default() })
            .unwrap();
        assert_eq!(cache.read(7, |_| true).unwrap().find, Some(find));
        assert!(cache.read(7, |_| false).is_none());

        let text = fs::read_to_string(cache.path(7)).unwrap();
        assert!(decode(8, text.as_bytes()).is_none(), "an entry serves only its own key");
        assert!(decode(7, text.replace("\"Seed\":0", "\"Seed\":1").as_bytes()).is_none());
        assert!((0..text.len()).all(|end| decode(7, &text.as_bytes()[..end]).is_none()));
    }
}
