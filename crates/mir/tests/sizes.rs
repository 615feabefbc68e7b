//! Pins the sizes of the types that every pass walks over. A field that grows one costs time everywhere.

use candor_mir::{Inst, Op, Operand, Reg, Value};

#[test]
fn the_hot_types_stay_small() {
    assert!(size_of::<Inst>() <= 64, "a machine instruction has {} bytes", size_of::<Inst>());
    assert!(size_of::<ir::Inst>() <= 72, "an IR instruction has {} bytes", size_of::<ir::Inst>());
    assert_eq!(size_of::<Op>(), 24);
    assert_eq!(size_of::<Operand>(), 16);
    assert_eq!(size_of::<Reg>(), 16);
    assert_eq!(size_of::<Option<Value>>(), 4);
    assert_eq!(size_of::<body::Record>(), 12);
}
