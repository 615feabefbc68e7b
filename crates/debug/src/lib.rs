//! Turns Candor's debug records into lines and locations.
