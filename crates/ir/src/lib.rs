//! Candor's IR: modules, operations, their rules and their text.
