//! Runs Candor's IR and yields the trace of stops and values.
