//! Walks the tree of entries once, and keeps the scopes, variables and calls that gdb would keep.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use gimli::{AttributeValue, DwAt, Operation, UnitOffset};
use rustc_hash::FxHashMap;

use super::lines::file_path;
use super::names::{Names, can_be_typed};
use super::shapes::Shapes;
use super::{Call, Callee, Function, Index, Location, Parameter, Reader, Scope, ScopeKind, StaticObject, Variable};
use crate::target::Target;

pub type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// A bound on chains of references between entries, which broken input could make circular.
pub const MAX_LINKS: usize = 32;

const LISTS_TAIL_CALLS: [DwAt; 4] = [
    gimli::DW_AT_call_all_calls,
    gimli::DW_AT_call_all_tail_calls,
    gimli::DW_AT_GNU_all_call_sites,
    gimli::DW_AT_GNU_all_tail_call_sites,
];

/// All the units, for following references between entries.
#[derive(Clone, Copy)]
pub struct Units<'u, 'a> {
    dwarf: &'u gimli::Dwarf<Reader<'a>>,
    units: &'u [gimli::Unit<Reader<'a>>],
}

/// An entry and the number of its unit.
#[derive(Clone)]
pub struct Node<'a> {
    pub unit: usize,
    pub entry: Entry<'a>,
}

impl<'u, 'a> Units<'u, 'a> {
    pub fn unit(self, unit: usize) -> gimli::UnitRef<'u, Reader<'a>> {
        self.units[unit].unit_ref(self.dwarf)
    }

    /// The entry that an attribute refers to.
    pub fn follow(self, node: &Node<'a>, name: DwAt) -> Option<Node<'a>> {
        let (unit, offset): (usize, UnitOffset) = match node.entry.attr_value(name)? {
            AttributeValue::UnitRef(offset) => (node.unit, offset),
            AttributeValue::DebugInfoRef(offset) => {
                self.units.iter().enumerate().find_map(|(n, unit)| Some((n, offset.to_unit_offset(&unit.header)?)))?
            }
            _ => return None,
        };
        Some(Node { unit, entry: self.units[unit].entry(offset).ok()? })
    }

    /// An entry, then those from which it inherits attributes.
    fn lineage(self, node: &Node<'a>) -> Vec<Node<'a>> {
        let origin = |node: &Node<'a>| {
            self.follow(node, gimli::DW_AT_abstract_origin).or_else(|| self.follow(node, gimli::DW_AT_specification))
        };
        std::iter::successors(Some(node.clone()), origin).take(MAX_LINKS).collect()
    }

    pub fn name(self, node: &Node<'a>) -> Option<&'a str> {
        self.text(node, gimli::DW_AT_name)
    }

    fn text(self, node: &Node<'a>, name: DwAt) -> Option<&'a str> {
        self.unit(node.unit).attr_string(node.entry.attr_value(name)?).ok()?.to_string().ok()
    }

    fn symbol(self, node: &Node<'a>) -> Option<&'a str> {
        let linked = self.lineage(node).iter().find_map(|node| self.text(node, gimli::DW_AT_linkage_name));
        linked.or_else(|| self.inherited_name(node))
    }

    fn inherited_name(self, node: &Node<'a>) -> Option<&'a str> {
        self.lineage(node).iter().find_map(|node| self.name(node))
    }

    pub fn children(self, node: &Node<'a>) -> Vec<Node<'a>> {
        let mut children = Vec::new();
        if let Ok(mut tree) = self.units[node.unit].entries_tree(Some(node.entry.offset()))
            && let Ok(root) = tree.root()
        {
            let mut rest = root.children();
            while let Ok(Some(child)) = rest.next() {
                children.push(Node { unit: node.unit, entry: child.entry().clone() });
            }
        }
        children
    }

    fn ranges(self, node: &Node<'a>) -> Result<Vec<Range<u64>>> {
        let ranges = self.unit(node.unit).die_ranges(&node.entry)?.collect::<gimli::Result<Vec<_>>>()?;
        // The linker moves discarded code to address 0.
        Ok(ranges.iter().map(|range| range.begin..range.end).filter(|r| r.start != 0 && !r.is_empty()).collect())
    }
}

impl Node<'_> {
    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.entry.attr(name)?.udata_value()
    }

    /// The number of the file that declares it.
    pub fn file(&self) -> Option<u64> {
        match self.entry.attr_value(gimli::DW_AT_decl_file)? {
            AttributeValue::FileIndex(number) => Some(number),
            _ => None,
        }
    }

    pub fn has(&self, name: DwAt) -> bool {
        self.entry.has_attr(name)
    }
}

pub fn index<'a>(
    dwarf: &gimli::Dwarf<Reader<'a>>,
    units: &[gimli::Unit<Reader<'a>>],
    target: &'static Target,
    is_library: &dyn Fn(&str) -> bool,
) -> Result<Index<'a>> {
    let units = Units { dwarf, units };
    let (mut names, index, declares, files): (Names, _, _, _) = Default::default();
    (0..units.units.len()).try_for_each(|unit| names.add_unit(units, unit))?;
    let mut walk = Walk { units, shapes: Shapes::new(units, target), names, index, declares, is_library, files };
    for unit in 0..units.units.len() {
        walk.unit(unit)?;
    }
    // gdb forgets a block that declares nothing, which decides how many breakpoints a line gets.
    for (scope, declares) in walk.index.scopes.iter_mut().zip(walk.declares) {
        if !declares {
            scope.ranges.clear();
        }
    }
    walk.index.objects.sort_by_key(|object| object.range.start);
    Ok(walk.index)
}

/// What the children of an entry belong to.
#[derive(Clone, Copy)]
enum Owner {
    Unit,
    Scope(usize),
    Call(u64),
    Nothing,
}

struct Walk<'u, 'a> {
    units: Units<'u, 'a>,
    shapes: Shapes<'u, 'a>,
    names: Names,
    index: Index<'a>,
    /// For each scope, whether it has a symbol.
    declares: Vec<bool>,
    is_library: &'u dyn Fn(&str) -> bool,
    /// By unit and number, the files that are not the library's.
    files: FxHashMap<(usize, u64), Option<Arc<str>>>,
}

impl<'a> Walk<'_, 'a> {
    fn unit(&mut self, unit: usize) -> Result<()> {
        let mut owners = Vec::new();
        let mut cursor = self.units.units[unit].entries();
        while let Some(entry) = cursor.next_dfs()? {
            owners.truncate(entry.depth().max(0) as usize);
            let node = || Node { unit, entry: entry.clone() };
            let owner = match (owners.last().copied(), entry.tag()) {
                (None, _) | (Some(Owner::Unit), gimli::DW_TAG_namespace) => Owner::Unit,
                (Some(Owner::Unit), gimli::DW_TAG_variable) => self.variable(&node(), None)?,
                (_, gimli::DW_TAG_subprogram) => self.function(&node())?,
                (Some(Owner::Scope(scope)), _) => self.member(&node(), scope)?,
                (Some(Owner::Call(address)), _) => self.argument(&node(), address),
                _ => Owner::Nothing,
            };
            owners.push(owner);
        }
        Ok(())
    }

    fn function(&mut self, node: &Node<'a>) -> Result<Owner> {
        let ranges = self.units.ranges(node)?;
        let Some(entry) = ranges.first().map(|range| range.start) else { return Ok(Owner::Nothing) };
        let callee @ (name, _) = self.callee(node);
        let frame_base = Location::read(self.units.unit(node.unit), &node.entry, gimli::DW_AT_frame_base)?;
        let object = StaticObject { name, range: entry..entry + 1, is_function: true };
        self.index.objects.extend(can_be_typed(name).then_some(object));
        let lists_tail_calls = LISTS_TAIL_CALLS.into_iter().any(|name| node.has(name));
        let kind = ScopeKind::Function(Function { entry, frame_base, tail_calls: Vec::new(), lists_tail_calls });
        Ok(self.scope(node, kind, None, callee, ranges))
    }

    /// A function's name, and its file unless it is library code.
    fn callee(&mut self, node: &Node<'a>) -> (&'a str, Option<Arc<str>>) {
        let (units, lineage) = (self.units, self.units.lineage(node));
        let number = |node: &Node| Some((node.unit, node.file()?));
        // gcc says where a lambda or an implicit member is only through its class.
        let file = match lineage.iter().find_map(number).or_else(|| self.names.class_file(lineage.last()?)) {
            Some((unit, number)) => {
                let read = || file_path(units.unit(unit), number).filter(|file| !(self.is_library)(file));
                self.files.entry((unit, number)).or_insert_with(read).clone()
            }
            None => Some(Arc::default()),
        };
        (self.names.of(units, &lineage).unwrap_or("??"), file)
    }

    fn member(&mut self, node: &Node<'a>, scope: usize) -> Result<Owner> {
        match node.entry.tag() {
            gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site => self.call(node, scope),
            gimli::DW_TAG_lexical_block if !node.has(gimli::DW_AT_low_pc) && !node.has(gimli::DW_AT_ranges) => {
                Ok(Owner::Scope(scope))
            }
            gimli::DW_TAG_lexical_block => {
                let Scope { function, file, .. } = &self.index.scopes[scope];
                Ok(self.scope(node, ScopeKind::Block, Some(scope), (function, file.clone()), self.units.ranges(node)?))
            }
            gimli::DW_TAG_inlined_subroutine => {
                let kind = ScopeKind::Inlined { call_line: node.number(gimli::DW_AT_call_line).unwrap_or(0) as u32 };
                let (function, ranges) = (self.callee(node), self.units.ranges(node)?);
                self.declares[scope] |= !ranges.is_empty();
                Ok(self.scope(node, kind, Some(scope), function, ranges))
            }
            gimli::DW_TAG_GNU_formal_parameter_pack => Ok(Owner::Scope(scope)),
            gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => self.variable(node, Some(scope)),
            _ => {
                self.declares[scope] |= self.units.inherited_name(node).is_some();
                Ok(Owner::Nothing)
            }
        }
    }

    fn scope(
        &mut self,
        node: &Node<'a>,
        kind: ScopeKind<'a>,
        parent: Option<usize>,
        (function, file): (&'a str, Option<Arc<str>>),
        ranges: Vec<Range<u64>>,
    ) -> Owner {
        let inherits = || {
            let origin = self.units.follow(node, gimli::DW_AT_abstract_origin);
            origin.is_some_and(|origin| self.units.children(&origin).iter().any(|child| child.has(gimli::DW_AT_name)))
        };
        self.declares.push(!matches!(kind, ScopeKind::Block) || inherits());
        if !matches!(kind, ScopeKind::Block) && !ranges.is_empty() && file.is_some() {
            self.index.instances.entry(function).or_default().push(self.index.scopes.len());
        }
        let (variables, visible) = Default::default();
        self.index.scopes.push(Scope { kind, parent, function, file, unit: node.unit, ranges, variables, visible });
        Owner::Scope(self.index.scopes.len() - 1)
    }

    fn variable(&mut self, node: &Node<'a>, scope: Option<usize>) -> Result<Owner> {
        let lineage = self.units.lineage(node);
        let inherits = |name| lineage.iter().any(|node| node.has(name));
        let name = self.names.of(self.units, &lineage);
        if let Some(scope) = scope {
            self.declares[scope] |= name.is_some();
        }
        if node.has(gimli::DW_AT_declaration) {
            return Ok(Owner::Nothing);
        }
        let located = lineage.iter().find(|node| node.has(gimli::DW_AT_location) || node.has(gimli::DW_AT_const_value));
        let located = located.unwrap_or(node);
        let location = Location::of_variable(self.units.unit(located.unit), &located.entry)?;
        self.index.units_with_lists.extend(matches!(location, Location::List(_)).then_some(node.unit));
        let address = location.fixed_address(self.units.unit(located.unit));
        let shape = self.shapes.of(lineage.iter().find_map(|node| self.units.follow(node, gimli::DW_AT_type)));
        let number = self.index.variables.len();
        if let Some(name) = name.filter(|&name| name == "this" || !inherits(gimli::DW_AT_artificial)) {
            match scope {
                Some(scope) => self.index.scopes[scope].variables.push(number),
                None => self.index.globals.entry(super::last_part(name)).or_default().push(number),
            }
            let object = |start| StaticObject { name, range: start..start + shape.size, is_function: false };
            self.index.objects.extend(address.map(object));
        }
        let offset = node.entry.offset().to_debug_info_offset(&self.units.unit(node.unit).header);
        self.index.variables_by_entry.extend(offset.map(|offset| (offset, number)));
        let line = lineage.iter().find_map(|node| node.number(gimli::DW_AT_decl_line)).filter(|_| name != Some("this"));
        self.index.variables.push(Variable {
            name: name.unwrap_or_default(),
            line: scope.map_or(0, |_| line.unwrap_or(1) as u32),
            always_live: address.is_some() || node.entry.tag() == gimli::DW_TAG_formal_parameter,
            external: inherits(gimli::DW_AT_external),
            unit: located.unit,
            shape,
            location,
        });
        Ok(Owner::Nothing)
    }

    fn call(&mut self, node: &Node<'a>, scope: usize) -> Result<Owner> {
        let either = |standard, gnu| node.entry.attr_value(standard).or_else(|| node.entry.attr_value(gnu));
        let Some(address) = either(gimli::DW_AT_call_return_pc, gimli::DW_AT_low_pc) else { return Ok(Owner::Nothing) };
        let Some(address) = self.units.unit(node.unit).attr_address(address)? else { return Ok(Owner::Nothing) };
        let target = either(gimli::DW_AT_call_target, gimli::DW_AT_GNU_call_site_target);
        let origin = [gimli::DW_AT_call_origin, gimli::DW_AT_abstract_origin];
        let origin = origin.into_iter().find_map(|name| self.units.follow(node, name));
        let callee = match (target.and_then(|target| target.exprloc_value()), origin) {
            (Some(expression), _) => Callee::Computed(expression),
            (None, Some(origin)) => match self.units.ranges(&origin)?.first() {
                Some(range) => Callee::Address(range.start),
                None => self.units.symbol(&origin).map_or(Callee::Unknown, Callee::Named),
            },
            (None, None) => Callee::Unknown,
        };
        if either(gimli::DW_AT_call_tail_call, gimli::DW_AT_GNU_tail_call).is_some() {
            let outermost = std::iter::successors(Some(scope), |&scope| self.index.scopes[scope].parent).last();
            if let ScopeKind::Function(function) = &mut self.index.scopes[outermost.unwrap_or(scope)].kind {
                function.tail_calls.extend(function.lists_tail_calls.then_some(address));
            }
        }
        self.index.calls.insert(address, Call { callee, arguments: Vec::new(), unit: node.unit });
        Ok(Owner::Call(address))
    }

    fn argument(&mut self, node: &Node<'a>, address: u64) -> Owner {
        let attribute = |names: &[DwAt]| names.iter().find_map(|&name| node.entry.attr_value(name));
        let names = [gimli::DW_AT_location, gimli::DW_AT_call_parameter, gimli::DW_AT_abstract_origin];
        let parameter = match attribute(&names) {
            Some(AttributeValue::UnitRef(offset)) => Some(Parameter::Entry(offset)),
            Some(AttributeValue::Exprloc(mut location)) => {
                match Operation::parse(&mut location.0, self.units.unit(node.unit).encoding()) {
                    Ok(Operation::Register { register }) => Some(Parameter::Register(register)),
                    _ => None,
                }
            }
            _ => None,
        };
        let value = attribute(&[gimli::DW_AT_call_value, gimli::DW_AT_GNU_call_site_value]);
        if let Some(call) = self.index.calls.get_mut(&address) {
            call.arguments.extend(parameter.zip(value.and_then(|value| value.exprloc_value())));
        }
        Owner::Nothing
    }
}
