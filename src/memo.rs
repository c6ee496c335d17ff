//! Results that are found once in a run, by whichever thread asks first.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

pub struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// Others wait for `find`, so it must not hand work to the thread pool.
    pub fn get(&self, key: K, find: impl FnOnce() -> V) -> V {
        let cell =
            Arc::clone(self.0.lock().expect("no thread panics here").entry(key).or_default());
        cell.get_or_init(find).clone()
    }
}
