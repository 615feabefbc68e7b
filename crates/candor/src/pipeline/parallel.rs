//! Shares functions among the threads. Results keep the order of their inputs.

use rayon::prelude::*;

/// A group of this many instructions still fits in the cache.
const GROUP_SIZE: usize = 2500;

/// Starting with the largest leaves no thread a long job at the end.
pub fn largest_first<T: Send, U: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let mut items: Vec<(usize, T)> = items.into_iter().enumerate().collect();
    items.sort_by_key(|(_, item)| std::cmp::Reverse(size(item)));
    let mut results: Vec<(usize, U)> =
        items.into_iter().par_bridge().map(|(index, item)| (index, work(item))).collect();
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

/// Hands out small functions together. One by one, each would find a pass's own code gone from the cache.
pub fn in_groups<T: Send, U: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(Vec<T>) -> Vec<U> + Sync,
) -> Vec<U> {
    let mut groups: Vec<(usize, Vec<T>)> = Vec::new();
    for item in items {
        match groups.last_mut().filter(|group| group.0 + size(&item) <= GROUP_SIZE) {
            Some((total, group)) => {
                *total += size(&item);
                group.push(item);
            }
            None => groups.push((size(&item), vec![item])),
        }
    }
    largest_first(groups, |group| group.0, |group| work(group.1)).into_iter().flatten().collect()
}
