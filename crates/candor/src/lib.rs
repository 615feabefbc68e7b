//! An optimising compiler back end whose debugger never lies.
