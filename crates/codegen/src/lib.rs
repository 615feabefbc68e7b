//! The back-end passes that all of Candor's targets share.
