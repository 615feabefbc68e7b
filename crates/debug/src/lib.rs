//! Turns a function's records into what a debugger needs: lines, scopes, and where each variable is at each address.

mod description;

pub use description::*;
