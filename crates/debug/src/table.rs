//! A set of facts that is cheap to copy and to compare with a copy, however large it is.
//!
//! Each block has a state of its own, and most blocks change little. So the facts lie in buckets, which copies share
//! until they write to them. An ordinary function needs just one bucket.

use smallvec::SmallVec;
use std::cell::Cell;
use std::cmp::Ordering;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone)]
pub struct Table<K, V>(SmallVec<[Rc<Bucket<K, V>>; 1]>);

struct Bucket<K, V> {
    /// Sorted.
    facts: Vec<(K, V)>,
    /// Buckets that were found to be equal get the same mark, so that they are compared only once. 0 is no mark.
    mark: Cell<u64>,
}

static NEXT_MARK: AtomicU64 = AtomicU64::new(1);

/// Each fact is filed under a `hash` that the caller derives from it.
impl<K: Copy + Ord, V: Copy + Ord> Table<K, V> {
    /// The number is a power of two.
    pub fn new(buckets: usize) -> Self {
        Table(smallvec::smallvec![Rc::new(Bucket { facts: Vec::new(), mark: Cell::new(0) }); buckets])
    }

    /// The facts with a key, if they all have this hash.
    pub fn get(&self, hash: u32, key: K) -> impl Iterator<Item = V> + '_ {
        self.0[self.index(hash)].get(key)
    }

    /// The facts with a key, whatever their hashes.
    pub fn gather(&self, key: K) -> impl Iterator<Item = V> + '_ {
        self.0.iter().flat_map(move |bucket| bucket.get(key))
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, V)> + '_ {
        self.0.iter().flat_map(|bucket| bucket.facts.iter().copied())
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|bucket| bucket.facts.len()).sum()
    }

    /// Tells whether the fact is new.
    pub fn insert(&mut self, hash: u32, fact: (K, V)) -> bool {
        let position = self.0[self.index(hash)].facts.binary_search(&fact).err();
        position.inspect(|&position| self.facts_mut(hash).insert(position, fact)).is_some()
    }

    pub fn remove(&mut self, hash: u32, fact: (K, V)) {
        if let Ok(position) = self.0[self.index(hash)].facts.binary_search(&fact) {
            self.facts_mut(hash).remove(position);
        }
    }

    /// For a key that has at most one fact: gives it what `change` makes of its present value.
    pub fn alter(&mut self, hash: u32, key: K, change: impl FnOnce(Option<V>) -> Option<V>) {
        let facts = &self.0[self.index(hash)].facts;
        let position = facts.partition_point(|fact| fact.0 < key);
        let old = facts.get(position).filter(|fact| fact.0 == key).map(|fact| fact.1);
        match (old, change(old)) {
            (old, new) if old == new => {}
            (Some(_), Some(new)) => self.facts_mut(hash)[position].1 = new,
            (None, Some(new)) => self.facts_mut(hash).insert(position, (key, new)),
            _ => _ = self.facts_mut(hash).remove(position),
        }
    }

    /// Adds the keys of the facts that a test picks.
    pub fn scan(&self, keys: &mut SmallVec<[K; 8]>, is_picked: impl Fn(&V) -> bool) {
        for bucket in &self.0 {
            bucket.facts.iter().filter(|fact| is_picked(&fact.1)).for_each(|fact| keys.push(fact.0));
        }
    }

    /// Shows each fact that only one of two tables has, and whether that is this one.
    pub fn compare(&self, other: &Self, mut show: impl FnMut((K, V), bool)) {
        for (ours, theirs) in self.0.iter().zip(&other.0) {
            if Rc::ptr_eq(ours, theirs) || (ours.mark.get() != 0 && ours.mark == theirs.mark) {
                continue;
            }
            if ours.facts != theirs.facts {
                compare(&ours.facts, &theirs.facts, &mut show);
            } else if self.0.len() > 1 {
                let mark = [&ours.mark, &theirs.mark].map(Cell::get).into_iter().filter(|&mark| mark != 0).min();
                let mark = mark.unwrap_or_else(|| NEXT_MARK.fetch_add(1, Relaxed));
                [ours, theirs].iter().for_each(|bucket| bucket.mark.set(mark));
            }
        }
    }

    fn index(&self, hash: u32) -> usize {
        hash as usize & (self.0.len() - 1)
    }

    fn facts_mut(&mut self, hash: u32) -> &mut Vec<(K, V)> {
        let index = self.index(hash);
        let bucket = Rc::make_mut(&mut self.0[index]);
        bucket.mark.set(0);
        &mut bucket.facts
    }
}

/// A bucket is copied only to be changed.
impl<K: Copy, V: Copy> Clone for Bucket<K, V> {
    fn clone(&self) -> Self {
        Bucket { facts: roomy_copy(&self.facts), mark: Cell::new(0) }
    }
}

impl<K: Copy + Ord, V: Copy> Bucket<K, V> {
    fn get(&self, key: K) -> impl Iterator<Item = V> + '_ {
        with_key(&self.facts, key)
    }
}

/// It can grow a little before it must move.
pub fn roomy_copy<T: Copy>(items: &[T]) -> Vec<T> {
    let mut copy = Vec::with_capacity(items.len() + 8);
    copy.extend_from_slice(items);
    copy
}

pub fn with_key<K: Copy + Ord, V: Copy>(sorted: &[(K, V)], key: K) -> impl Iterator<Item = V> + '_ {
    let rest = &sorted[sorted.partition_point(|fact| fact.0 < key)..];
    rest.iter().take_while(move |fact| fact.0 == key).map(|fact| fact.1)
}

/// Shows each item that only one of two sorted lists has, and whether that is the first.
pub fn compare<T: Copy + Ord>(mut first: &[T], mut second: &[T], mut show: impl FnMut(T, bool)) {
    while let ([a, after_a @ ..], [b, after_b @ ..]) = (first, second) {
        match a.cmp(b) {
            Ordering::Equal => (first, second) = (after_a, after_b),
            Ordering::Less => {
                show(*a, true);
                first = after_a;
            }
            Ordering::Greater => {
                show(*b, false);
                second = after_b;
            }
        }
    }
    first.iter().for_each(|&item| show(item, true));
    second.iter().for_each(|&item| show(item, false));
}
