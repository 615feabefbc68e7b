//! Counters of what has run, for three kinds of tool.

pub mod edges;
pub mod gcov;
mod notes;
pub mod profile;
