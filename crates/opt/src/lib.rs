//! Candor's optimisation passes.
