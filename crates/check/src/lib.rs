//! Compares what a debugger shows in two builds of a program, hit by hit.
