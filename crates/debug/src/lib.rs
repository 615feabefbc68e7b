//! Turns a function's records into what a debugger needs: lines, scopes, and where each variable is at each address.
//!
//! Everything is worked out once, on the final code. A [`Placement`] gives each stop an address; value tracking
//! follows every value through registers and slots; recovery computes what nothing holds.

mod answers;
mod calls;
mod description;
mod doubts;
mod edits;
mod entrances;
mod keeps;
mod lines;
mod locations;
mod losses;
mod nops;
mod piece_set;
mod recover;
mod scopes;
mod solve;
mod state;
mod statements;
mod stops;
mod table;
mod timeline;
mod track;
mod variables;

pub use description::*;
pub use keeps::drop_keeps;
pub use losses::{Account, Lack, Loss, account};
pub use nops::place_nops;
pub use stops::{Census, HiddenStops, Placement};
pub use timeline::Timeline;

use mir::{Encoded, Function, Machine};

/// What every step here reads.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub unit: &'a ir::Unit,
    pub machine: &'a Machine,
    pub function: &'a Function,
}

/// `hidden` holds the stops that any function of the module could not show.
pub fn describe(subject: Subject, encoded: &Encoded, timeline: &mut Timeline, hidden: &HiddenStops) -> Description {
    timeline.hide(subject.function, hidden);
    let mut lines = lines::Lines::new(subject, encoded, timeline);
    let found = locations::locate(subject, encoded, timeline);
    let (mut regions, region_of) = lines.regions(&timeline.scopes);
    let doubts = doubts::Doubts::new(subject, encoded, timeline, std::mem::take(&mut lines.unknown));
    variables::fill(subject, &timeline.scopes, &lines, &found.pieces, &doubts, &mut regions, &region_of);
    Description { calls: found.calls, regions, rows: lines.rows }
}
