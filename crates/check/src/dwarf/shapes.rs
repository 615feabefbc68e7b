//! Flattens a type into the scalars that a debugger would print, so that padding is never compared.

use std::sync::Arc;

use gimli::{AttributeValue, UnitOffset};
use rustc_hash::FxHashMap;

use super::entries::{MAX_LINKS, Node, Units};
use crate::target::Target;

/// A large value is judged by its beginning. A value's cells have one bit each in a `u64`.
const MAX_CELLS: usize = 64;
const MAX_ELEMENTS: u64 = 16;
const MAX_BYTES: u64 = 1024;

/// Structures that hold registers, of which the source says nothing.
const MACHINE_STATE: [&str; 5] = ["__jmp_buf_tag", "ucontext_t", "sigcontext", "__va_list_tag", "__va_list"];

const POINTERS: [gimli::DwTag; 3] =
    [gimli::DW_TAG_pointer_type, gimli::DW_TAG_reference_type, gimli::DW_TAG_rvalue_reference_type];

#[derive(Default)]
pub struct Shape {
    pub size: u64,
    /// How many bytes from the start hold all the cells.
    pub extent: usize,
    pub cells: Vec<Cell>,
    /// For a pointer that is followed, what it points to.
    pub pointee: Option<Arc<Shape>>,
    /// It is a reference of C++, which is written as what it points to.
    pub is_reference: bool,
}

/// A scalar of at most 64 bits. A wider one is two cells.
pub struct Cell {
    /// What follows the variable's name, such as `.rows[2]`.
    pub path: String,
    pub bit_offset: u64,
    pub bits: u64,
    pub kind: CellKind,
    /// For the tag of a Rust enum, each variant's name and value. One with no value takes all that are left over.
    pub variants: Vec<(String, Option<u64>)>,
    /// If it exists only in one variant: the position of the tag's cell, and that of the variant.
    pub guard: Option<(usize, u64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CellKind {
    Signed,
    Unsigned,
    Float,
    Pointer,
    Bits,
    /// Its word is the position of the variant.
    Tag,
}

pub(super) struct Shapes<'u, 'a> {
    units: Units<'u, 'a>,
    target: &'static Target,
    known: FxHashMap<(usize, UnitOffset, bool), Arc<Shape>>,
}

impl Cell {
    fn new(path: String, bit_offset: u64, bits: u64, kind: CellKind) -> Cell {
        Cell { path, bit_offset, bits, kind, variants: Vec::new(), guard: None }
    }
}

impl<'u, 'a> Shapes<'u, 'a> {
    pub fn new(units: Units<'u, 'a>, target: &'static Target) -> Self {
        Shapes { units, target, known: FxHashMap::default() }
    }

    /// The shape of a variable of a type.
    pub fn of(&mut self, ty: Option<Node<'a>>) -> Arc<Shape> {
        self.bare(ty).map(|ty| self.shape(&ty, true)).unwrap_or_default()
    }

    fn shape(&mut self, ty: &Node<'a>, follow: bool) -> Arc<Shape> {
        let key = (ty.unit, ty.entry.offset(), follow);
        if let Some(shape) = self.known.get(&key) {
            return shape.clone();
        }
        let mut cells = Vec::new();
        self.flatten(ty, "", 0, MAX_LINKS, &mut cells);
        cells.truncate(MAX_CELLS);
        let pointee = self.inner(ty).filter(|_| follow && POINTERS.contains(&ty.entry.tag()));
        let shape = Arc::new(Shape {
            size: self.size(ty, MAX_LINKS).unwrap_or(0),
            extent: cells.iter().map(|cell| (cell.bit_offset + cell.bits).div_ceil(8) as usize).max().unwrap_or(0),
            cells,
            is_reference: POINTERS[1..].contains(&ty.entry.tag()),
            pointee: pointee.map(|pointee| self.shape(&pointee, false)).filter(|shape| !shape.cells.is_empty()),
        });
        self.known.insert(key, shape.clone());
        shape
    }

    /// A type without its typedefs and qualifiers.
    fn bare(&self, ty: Option<Node<'a>>) -> Option<Node<'a>> {
        use gimli::{
            DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type,
        };
        let wrappers =
            [DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_atomic_type];
        let chain = std::iter::successors(ty, |ty| self.units.follow(ty, gimli::DW_AT_type));
        chain.take(MAX_LINKS).find(|ty| !wrappers.contains(&ty.entry.tag()))
    }

    fn inner(&self, node: &Node<'a>) -> Option<Node<'a>> {
        self.bare(self.units.follow(node, gimli::DW_AT_type))
    }

    fn size(&self, ty: &Node<'a>, depth: usize) -> Option<u64> {
        match ty.entry.tag() {
            tag if POINTERS.contains(&tag) => Some(self.target.pointer_size as u64),
            gimli::DW_TAG_array_type => {
                let element = self.size(&self.inner(ty)?, depth.checked_sub(1)?)?;
                self.dimensions(ty)?.into_iter().try_fold(element, u64::checked_mul)
            }
            _ => ty.number(gimli::DW_AT_byte_size),
        }
    }

    /// An array's lengths, if they are constant.
    fn dimensions(&self, array: &Node<'a>) -> Option<Vec<u64>> {
        let length = |range: &Node| {
            range.number(gimli::DW_AT_count).or_else(|| range.number(gimli::DW_AT_upper_bound)?.checked_add(1))
        };
        self.units.children(array).iter().map(length).collect()
    }

    fn flatten(&self, ty: &Node<'a>, path: &str, offset: u64, depth: usize, cells: &mut Vec<Cell>) -> Option<()> {
        let depth = depth.checked_sub(1).filter(|_| cells.len() < MAX_CELLS && offset < MAX_BYTES)?;
        match ty.entry.tag() {
            _ if self
                .units
                .name(ty)
                .is_some_and(|name| MACHINE_STATE.contains(&name) || name.starts_with("MaybeUninit<")) => {}
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                for child in &self.units.children(ty) {
                    // These are static members, pointers to virtual tables, and bases with no fixed place.
                    let absent = [gimli::DW_AT_declaration, gimli::DW_AT_artificial, gimli::DW_AT_virtuality];
                    match child.entry.tag() {
                        _ if absent.into_iter().any(|name| child.has(name)) => None,
                        gimli::DW_TAG_member | gimli::DW_TAG_inheritance => {
                            self.member(child, path, offset, depth, cells)
                        }
                        gimli::DW_TAG_variant_part => self.variants(child, path, offset, depth, cells),
                        _ => None,
                    };
                }
            }
            gimli::DW_TAG_array_type => {
                let (element, dimensions) = (self.inner(ty)?, self.dimensions(ty)?);
                let stride = self.size(&element, depth)?;
                for position in 0..self.size(ty, depth)?.checked_div(stride)?.min(MAX_ELEMENTS) {
                    let path = format!("{path}{}", subscripts(position, &dimensions));
                    self.flatten(&element, &path, offset + position * stride, depth, cells);
                }
            }
            _ => {
                let size = self.size(ty, depth)?;
                match encoding(ty) {
                    Some(gimli::DW_ATE_complex_float) => {
                        self.scalar(&format!("{path}.real"), offset, size / 2, CellKind::Float, cells);
                        self.scalar(&format!("{path}.imag"), offset + size / 2, size / 2, CellKind::Float, cells);
                    }
                    _ => self.scalar(path, offset, size, self.kind(ty), cells),
                }
            }
        }
        Some(())
    }

    fn variants(&self, part: &Node<'a>, path: &str, offset: u64, depth: usize, cells: &mut Vec<Cell>) -> Option<()> {
        let tag = self.units.follow(part, gimli::DW_AT_discr)?;
        let start = |member: &Node| offset.checked_add(member.number(gimli::DW_AT_data_member_location).unwrap_or(0));
        let bits = 8 * self.size(&self.inner(&tag)?, depth).filter(|size| (1..=8).contains(size))?;
        let position = cells.len();
        cells.push(Cell::new(path.to_owned(), 8 * start(&tag).filter(|&at| at < MAX_BYTES)?, bits, CellKind::Tag));
        for variant in self.units.children(part).iter().filter(|child| child.entry.tag() == gimli::DW_TAG_variant) {
            let value = variant.entry.attr(gimli::DW_AT_discr_value);
            let value = value.and_then(|it| it.udata_value().or(it.sdata_value().map(|value| value as u64)));
            let member = self.units.children(variant).pop()?;
            let (first, guard) = (cells.len(), (position, cells[position].variants.len() as u64));
            let name = self.units.name(&member)?.to_owned();
            cells[position].variants.push((name, value.map(|value| value & u64::MAX >> (64 - bits))));
            self.flatten(&self.inner(&member)?, path, start(&member)?, depth, cells);
            cells[first..].iter_mut().for_each(|cell| _ = cell.guard.get_or_insert(guard));
        }
        Some(())
    }

    fn member(&self, member: &Node<'a>, path: &str, offset: u64, depth: usize, cells: &mut Vec<Cell>) -> Option<()> {
        let ty = self.inner(member)?;
        // Rust's `pair.0` is described as `__0`.
        let is_number = |rest: &&str| rest.parse::<u32>().is_ok();
        let name = self.units.name(member).map(|name| name.strip_prefix("__").filter(is_number).unwrap_or(name));
        let path = name.map_or(path.to_owned(), |name| format!("{path}.{name}"));
        let offset = offset.checked_add(member.number(gimli::DW_AT_data_member_location).unwrap_or(0))?;
        let Some(bits) = member.number(gimli::DW_AT_bit_size) else {
            return self.flatten(&ty, &path, offset, depth, cells);
        };
        let within = match member.entry.attr(gimli::DW_AT_bit_offset) {
            // The older form counts from the most significant bit of a storage unit.
            Some(from_top) => {
                let unit = member.number(gimli::DW_AT_byte_size).or(self.size(&ty, depth))?;
                let from_top = from_top.sdata_value()? as u64;
                unit.wrapping_mul(8).wrapping_sub(from_top).wrapping_sub(bits)
            }
            None => member.number(gimli::DW_AT_data_bit_offset).unwrap_or(0),
        };
        let bit_offset = offset.wrapping_mul(8).wrapping_add(within);
        if name.is_some() && (1..=64).contains(&bits) && bit_offset < 8 * MAX_BYTES {
            cells.push(Cell::new(path, bit_offset, bits, self.kind(&ty)));
        }
        Some(())
    }

    fn scalar(&self, path: &str, offset: u64, size: u64, kind: CellKind, cells: &mut Vec<Cell>) {
        let mut push = |path, offset: u64, size: u64, kind| cells.push(Cell::new(path, 8 * offset, 8 * size, kind));
        match size {
            1..=8 => push(path.to_owned(), offset, size, kind),
            16 => {
                let used = if kind == CellKind::Float { self.target.long_double_size } else { size };
                push(format!("{path} (low bits)"), offset, 8, CellKind::Bits);
                push(format!("{path} (high bits)"), offset + 8, used - 8, CellKind::Bits);
            }
            _ => {}
        }
    }

    fn kind(&self, ty: &Node<'a>) -> CellKind {
        if POINTERS.contains(&ty.entry.tag()) {
            return CellKind::Pointer;
        }
        match encoding(ty).or_else(|| encoding(&self.inner(ty)?)) {
            Some(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char) => CellKind::Signed,
            Some(gimli::DW_ATE_float) => CellKind::Float,
            _ => CellKind::Unsigned,
        }
    }
}

fn encoding(ty: &Node) -> Option<gimli::DwAte> {
    match ty.entry.attr_value(gimli::DW_AT_encoding)? {
        AttributeValue::Encoding(encoding) => Some(encoding),
        _ => None,
    }
}

/// The subscripts of the element at a position in row-major order.
fn subscripts(mut position: u64, dimensions: &[u64]) -> String {
    let mut text = String::new();
    for length in dimensions.iter().rev() {
        text.insert_str(0, &format!("[{}]", position % length));
        position /= length;
    }
    text
}
