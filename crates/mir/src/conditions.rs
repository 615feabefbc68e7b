//! For a processor whose comparisons set flags, which a condition code then tests.

use ir::Condition;

pub trait ConditionCode: Copy {
    /// For equal, less, greater, and the unsigned forms below and above.
    const COMPARISONS: [Self; 5];

    fn negated(self) -> Self;

    /// The code that holds after a comparison of two integers for which `condition` does.
    fn for_integers(condition: Condition) -> Self {
        let [equal, less, greater, below, above] = Self::COMPARISONS;
        match condition {
            Condition::Eq => equal,
            Condition::SLt => less,
            Condition::SGt => greater,
            Condition::ULt => below,
            Condition::UGt => above,
            _ => Self::for_integers(condition.inverse()).negated(),
        }
    }
}
