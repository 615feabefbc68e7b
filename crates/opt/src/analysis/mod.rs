//! What passes learn by reading the code. Each result is a snapshot, or is worked out afresh within a fixed budget.

pub mod alias;
pub mod conditions;
pub mod known_bits;
pub mod loop_shape;
pub mod promotion_cost;
pub mod range;
pub mod size;
