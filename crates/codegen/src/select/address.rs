//! Finds the most work that an addressing mode can take over from the instructions that compute an address.

use super::Selector;
use ir::{Binary, Op, Type};
use mir::{Slot, Symbol, Value};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Base {
    #[default]
    None,
    Value(Value),
    Slot(Slot),
    Symbol(Symbol),
}

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Address {
    pub base: Base,
    pub index: Option<Value>,
    pub shift: u8,
    pub offset: i64,
}

impl Address {
    pub fn of(base: Base) -> Address {
        Address { base, ..Address::default() }
    }

    pub fn plus(self, offset: i64) -> Address {
        Address { offset: self.offset.wrapping_add(offset), ..self }
    }
}

const DEPTH: u32 = 4;

struct Matcher<'s, 'a> {
    selector: &'s Selector<'a>,
    access: Type,
    /// The sum itself is wanted, so a part that other addresses could absorb is not free.
    is_sum: bool,
}

impl Selector<'_> {
    /// The addressing mode for an access of type `ty` at `value`.
    pub fn address(&self, value: Value, ty: Type) -> Address {
        let matcher = Matcher { selector: self, access: ty, is_sum: false };
        matcher.add(Address::default(), value, DEPTH).unwrap_or(Address::of(Base::Value(value)))
    }

    /// The addressing mode that equals the sum of two values, if there is one.
    pub fn sum_as_address(&self, first: Value, second: Value) -> Option<Address> {
        Matcher { selector: self, access: Type::I8, is_sum: true }.add_both(Address::default(), first, second, DEPTH)
    }
}

impl Matcher<'_, '_> {
    fn legal(&self, address: Address) -> Option<Address> {
        self.selector.context.target.is_addressable(self.selector, &address, self.access).then_some(address)
    }

    fn add(&self, address: Address, value: Value, depth: u32) -> Option<Address> {
        self.absorb(address, value, depth).or_else(|| self.add_register(address, value))
    }

    fn add_register(&self, address: Address, value: Value) -> Option<Address> {
        match address {
            Address { base: Base::None, .. } => self.legal(Address { base: Base::Value(value), ..address }),
            Address { index: None, .. } => self.legal(Address { index: Some(value), ..address }),
            _ => None,
        }
    }

    fn add_both(&self, address: Address, first: Value, second: Value, depth: u32) -> Option<Address> {
        let in_order = |a, b| self.add(self.add(address, a, depth)?, b, depth);
        in_order(first, second)
            .or_else(|| self.add_register(self.add(address, second, depth)?, first))
            .or_else(|| self.add(self.add_register(address, first)?, second, depth))
            .or_else(|| self.add_register(self.add_register(address, first)?, second))
    }

    /// Whether the value's instruction goes away if every use like this one absorbs it.
    fn is_free(&self, value: Value) -> bool {
        let node = &self.selector.survey.nodes[value];
        !node.is_needed && (node.uses == 1 || !(self.is_sum || node.is_data))
    }

    fn absorb(&self, address: Address, value: Value, depth: u32) -> Option<Address> {
        let selector = self.selector;
        let has_base = address.base != Base::None;
        match selector.definition(value) {
            Op::Const(_) => self.legal(address.plus(selector.constant(value)?)),
            Op::Slot(slot) if !has_base => self.legal(Address { base: Base::Slot(slot), ..address }),
            Op::Address(symbol, offset) if !has_base => {
                self.legal(Address { base: Base::Symbol(symbol), ..address.plus(offset) })
            }
            Op::Offset | Op::Binary(Binary::Add) if depth > 0 => {
                let [first, second, _] = selector.args(value);
                let is_worthwhile = match selector.constant(second) {
                    Some(_) => self.is_free(value) || selector.is_leaf(first) || self.is_field(value),
                    None => self.is_free(value) && selector.may_sink_here(value),
                };
                is_worthwhile.then(|| self.add_both(address, first, second, depth - 1))?
            }
            Op::Binary(Binary::Shl | Binary::Mul) if address.index.is_none() => self.add_scaled(address, value),
            _ => None,
        }
    }

    /// An access to a field is better made from the object's address, which other accesses keep alive anyway. A
    /// pointer that steps through a loop is another matter: its old value should die at the step.
    fn is_field(&self, value: Value) -> bool {
        !self.is_sum && !self.selector.survey.nodes[value].is_step
    }

    fn add_scaled(&self, address: Address, value: Value) -> Option<Address> {
        let selector = self.selector;
        let [index, amount, _] = selector.args(value);
        let amount = u64::try_from(selector.constant(amount)?).ok()?;
        let shift = match selector.definition(value) {
            Op::Binary(Binary::Shl) => amount,
            _ => amount.is_power_of_two().then(|| amount.ilog2())?.into(),
        };
        let shift = u8::try_from(shift).ok().filter(|&shift| shift < 8 && self.is_free(value))?;
        let scaled = Address { index: Some(index), shift, ..address };
        let displaced = || {
            let is_sum = selector.definition(index) == Op::Binary(Binary::Add) && self.is_free(index);
            let [inner, step, _] = is_sum.then(|| selector.args(index))?;
            self.legal(Address { index: Some(inner), ..scaled.plus(selector.constant(step)? << shift) })
        };
        displaced().or_else(|| self.legal(scaled))
    }
}
