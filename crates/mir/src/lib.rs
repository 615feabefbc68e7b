//! Candor's machine IR: operations, their rules and their text.
