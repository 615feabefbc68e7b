//! Function bodies with their debug records, shared by both of Candor's forms of code.
