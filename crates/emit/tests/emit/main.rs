//! Objects made by hand, judged by the system's linker and by real debuggers.

mod expressions;
mod objects;
mod program;
