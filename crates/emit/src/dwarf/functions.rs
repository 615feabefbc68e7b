//! Entries for functions: their blocks, inlined calls, variables, labels and call sites.
//!
//! An abstract function has only its parameters, and each instance describes the rest itself. Given an abstract
//! block that an instance lacks, gdb would move its variables to the block around it, where they hide others.

use super::entries::{self, Shared, Surroundings};
use super::tree::{Instance, Key, Tree};
use super::{Context, Part, expression, globals, lines};
use crate::Compiled;
use crate::chunk::Chunk;
use crate::image::Place;
use body::Symbol;
use body::source::{Entry, EntryData, Scope, Variable, VariableData};
use debug::{CallSite, Callee, Description, Expr, Location, Region, RegionKind, Whereabouts};
use gimli::constants::*;
use ir::SymbolData;

pub fn describe<'a>(
    context: &Context<'a>,
    function: &Compiled,
    description: &Description,
    start: Place,
) -> (Symbol, Scope, Part<'a>) {
    let (regions, size) = (&description.regions, function.encoded.code.len() as u32);
    let mut children = vec![Vec::new(); regions.len()];
    for (index, region) in regions.iter().enumerate().filter(|(_, region)| !region.ranges.is_empty()) {
        region.parent.into_iter().for_each(|parent| children[parent].push(index));
    }

    let part = Part { lines: lines::sequence(context, &description.rows, start, size), ..Part::default() };
    let mut writer = Writer { context, symbol: function.symbol, regions, start, size, part, scratch: Chunk::default() };
    // `None` closes a region.
    let mut pending = vec![Some(0)];
    while let Some(step) = pending.pop() {
        let Some(index) = step else {
            writer.part.tree.end();
            continue;
        };
        writer.open(&regions[index]);
        writer.declarations(index);
        // LLVM's tools accept call sites only directly under their function.
        if index == 0 && context.has_variables {
            description.calls.iter().for_each(|call| writer.call(call));
        }
        pending.push(None);
        pending.extend(children[index].iter().rev().copied().map(Some));
    }
    let RegionKind::Function(scope) = regions[0].kind else { unreachable!("the first region is the function") };
    (function.symbol, scope, writer.part)
}

struct Writer<'a, 'b> {
    context: &'b Context<'a>,
    symbol: Symbol,
    regions: &'b [Region],
    start: Place,
    size: u32,
    part: Part<'a>,
    scratch: Chunk,
}

impl<'a, 'b> Writer<'a, 'b> {
    fn open(&mut self, region: &Region) {
        let (context, tree) = (self.context, &mut self.part.tree);
        match region.kind {
            RegionKind::Function(scope) => {
                tree.define(Key::Function(self.symbol));
                tree.begin(DW_TAG_subprogram);
                if context.is_inlined[scope] {
                    tree.reference(DW_AT_abstract_origin, Key::Abstract(scope));
                } else {
                    heading(context, tree, scope);
                    let first = region.variables.first().filter(|_| context.has_variables);
                    if let Some(&(this, _)) = first.filter(|first| is_object_pointer(context, first.0)) {
                        tree.reference(DW_AT_object_pointer, Key::Variable((self.symbol, 0), this));
                    }
                }
                if context.is_discardable(self.start) {
                    tree.address(context.facts, DW_AT_low_pc, self.start);
                    tree.address(context.facts, DW_AT_high_pc, self.start.plus(self.size));
                } else {
                    tree.extent(context.facts, self.start, self.size);
                }
                if context.facts.is_entry_frame_misread {
                    tree.locations(DW_AT_frame_base, self.part.lists.frame_base(context, self.start, self.size));
                } else {
                    let base = Chunk { bytes: vec![DW_OP_call_frame_cfa.0], fixups: Vec::new() };
                    tree.expression(DW_AT_frame_base, &base);
                }
                // Without it gdb cannot rule out tail calls, and resolves no entry value.
                tree.flag(context.by_version(DW_AT_GNU_all_call_sites, DW_AT_call_all_calls), context.has_variables);
                return;
            }
            RegionKind::Inlined(scope, call) => {
                tree.begin(DW_TAG_inlined_subroutine);
                tree.reference(DW_AT_abstract_origin, Key::Abstract(scope));
                tree.number(DW_AT_call_file, context.files.number(call.file));
                tree.number(DW_AT_call_line, call.line);
                tree.number(DW_AT_call_column, call.column);
            }
            RegionKind::Block(_) | RegionKind::Copy => tree.begin(DW_TAG_lexical_block),
        }
        match &region.ranges[..] {
            [range] => tree.extent(context.facts, self.start.plus(range.start), range.end - range.start),
            ranges => tree.ranges(DW_AT_ranges, self.part.lists.ranges(context, self.start, ranges)),
        }
    }

    fn declarations(&mut self, index: usize) {
        let (context, region) = (self.context, &self.regions[index]);
        let scope = match region.kind {
            RegionKind::Function(scope) | RegionKind::Block(scope) | RegionKind::Inlined(scope, _) => scope,
            RegionKind::Copy => return self.mark_copy(region),
        };
        if !context.has_variables {
            return;
        }
        let instance = (self.symbol, index as u32);
        let mut local = Local { context, regions: self.regions, instance, wanted: Vec::new() };
        if index == 0 && !context.is_inlined[scope] {
            template_arguments(context, &mut self.part.tree, scope);
        }
        for (variable, whereabouts) in &region.variables {
            self.variable(*variable, whereabouts, &mut local);
        }
        let tree = &mut self.part.tree;
        write_ellipsis(tree, !context.is_inlined[scope] && is_variadic(context, scope));
        for &global in context.statics.get(&scope).into_iter().flatten() {
            globals::variable(context, tree, global);
        }
        // gdb would list a label with no address among the local variables.
        for (label, offset) in region.labels.iter().filter_map(|&(label, offset)| Some((label, offset?))) {
            tree.begin(DW_TAG_label);
            context.declaration(tree, &context.source.labels[label]);
            tree.address(context.facts, DW_AT_low_pc, self.start.plus(offset));
            tree.end();
        }
        for &entry in context.nesting.in_scope(scope) {
            // Nothing can ask for a lambda's class by name, so inlined calls need no copy of it.
            let EntryData { tag, declaration, .. } = &context.source.entries[entry];
            let is_lambda = *tag == DW_TAG_class_type && declaration.name.is_empty();
            if is_lambda && local.around().any(|index| matches!(self.regions[index].kind, RegionKind::Inlined(..))) {
                continue;
            }
            if let key @ Key::Entry(_) = local.ty(entry) {
                tree.define(key);
                entries::write(context, tree, entry, &mut local);
            }
        }
        while let Some(ty) = local.wanted.pop() {
            let key = Key::VariableType(instance, ty);
            if !tree.defines(key) {
                tree.define(key);
                entries::write(context, tree, ty, &mut local);
            }
        }
    }

    /// gdb ignores a block that declares nothing. A label is a declaration that `info locals` does not show.
    fn mark_copy(&mut self, region: &Region) {
        let tree = &mut self.part.tree;
        tree.begin(DW_TAG_label);
        tree.string(DW_AT_name, b"__copy");
        tree.flag(DW_AT_artificial, true);
        tree.address(self.context.facts, DW_AT_low_pc, self.start.plus(region.ranges[0].start));
        tree.end();
    }

    fn variable(&mut self, variable: Variable, whereabouts: &Whereabouts, local: &mut Local<'a, '_>) {
        let (context, tree) = (self.context, &mut self.part.tree);
        let data = &context.source.variables[variable];
        if data.is_artificial {
            tree.define(Key::Variable(local.instance, variable));
        }
        let is_abstract =
            |scope| context.is_inlined[scope] && abstract_parameters(context, scope).any(|it| it == variable);
        if data.parameter.is_some() && data.declaration.scope.is_some_and(is_abstract) {
            tree.begin(DW_TAG_formal_parameter);
            tree.reference(DW_AT_abstract_origin, Key::AbstractParameter(variable));
            // The abstract entry lacks the lengths.
            entries::refer(tree, data.ty.filter(|&ty| context.is_variable[ty]), local);
        } else {
            begin_variable(context, tree, data, local);
        }
        let everywhere;
        let ranges = match whereabouts {
            Whereabouts::Always(location) => {
                match expression::location(context, self.start, location, &mut self.scratch) {
                    Some(reach) if reach >= self.size => {
                        tree.expression(DW_AT_location, &self.scratch);
                        return tree.end();
                    }
                    _ => {
                        everywhere = [(0..self.size, location.clone())];
                        &everywhere[..]
                    }
                }
            }
            Whereabouts::Ranges(ranges) => ranges,
        };
        if let Some(list) = self.part.lists.locations(context, self.start, ranges, &mut self.scratch) {
            tree.locations(DW_AT_location, list);
        }
        tree.end();
    }

    fn call(&mut self, call: &CallSite) {
        let (context, tree) = (self.context, &mut self.part.tree);
        tree.begin(context.by_version(DW_TAG_GNU_call_site, DW_TAG_call_site));
        // gdb wants this even of a call that does not return here.
        let after = self.start.plus(call.extent.end);
        tree.address(context.facts, context.by_version(DW_AT_low_pc, DW_AT_call_return_pc), after);
        tree.flag(context.by_version(DW_AT_GNU_tail_call, DW_AT_call_tail_call), call.is_tail);
        match &call.callee {
            &Callee::Direct(symbol) => {
                let is_exact = context.unit.symbols[symbol].is_exact();
                let callee = if is_exact { Key::Function(symbol) } else { Key::Linked(symbol) };
                tree.reference(context.by_version(DW_AT_abstract_origin, DW_AT_call_origin), callee)
            }
            Callee::Computed(target) => {
                if expression::value(context, after, target, &mut self.scratch).is_some() {
                    tree.expression(context.by_version(DW_AT_GNU_call_site_target, DW_AT_call_target), &self.scratch);
                }
            }
            Callee::Unknown => {}
        }
        for (register, value) in &call.arguments {
            self.argument(after, *register, value);
        }
        self.part.tree.end();
    }

    fn argument(&mut self, after: Place, register: u16, value: &Expr) -> Option<()> {
        let (context, tree) = (self.context, &mut self.part.tree);
        expression::value(context, after, value, &mut self.scratch)?;
        tree.begin(context.by_version(DW_TAG_GNU_call_site_parameter, DW_TAG_call_site_parameter));
        tree.expression(context.by_version(DW_AT_GNU_call_site_value, DW_AT_call_value), &self.scratch);
        expression::location(context, after, &Location::Register(register), &mut self.scratch);
        tree.expression(DW_AT_location, &self.scratch);
        tree.end();
        Some(())
    }
}

/// One region, as its variable-length types see it.
struct Local<'a, 'b> {
    context: &'b Context<'a>,
    regions: &'b [Region],
    instance: Instance,
    /// Types that need an entry in this region.
    wanted: Vec<Entry>,
}

impl Local<'_, '_> {
    /// The region and those around it.
    fn around(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.instance.1 as usize), |&index| self.regions[index].parent)
    }
}

impl<'a> Surroundings<'a> for Local<'a, '_> {
    fn ty(&mut self, ty: Entry) -> Key {
        if !self.context.is_variable[ty] {
            return Key::Entry(ty);
        }
        self.wanted.push(ty);
        Key::VariableType(self.instance, ty)
    }

    fn variable(&self, variable: Variable) -> Option<Key> {
        let holder =
            self.around().find(|&index| self.regions[index].variables.iter().any(|entry| entry.0 == variable))?;
        let is_named = self.context.source.variables[variable].is_artificial;
        is_named.then_some(Key::Variable((self.instance.0, holder as u32), variable))
    }

    fn write_nested(&mut self, tree: &mut Tree<'a>, entry: Entry) {
        for &nested in self.context.nesting.in_local_entry(entry) {
            tree.define(Key::Entry(nested));
            entries::write(self.context, tree, nested, self);
        }
    }
}

pub fn write_abstract<'a>(context: &Context<'a>, tree: &mut Tree<'a>, scope: Scope) {
    tree.begin(DW_TAG_subprogram);
    heading(context, tree, scope);
    tree.number(DW_AT_inline, DW_INL_inlined.0);
    if let Some(this) = abstract_parameters(context, scope).next().filter(|&it| is_object_pointer(context, it)) {
        tree.reference(DW_AT_object_pointer, Key::AbstractParameter(this));
    }
    template_arguments(context, tree, scope);
    for variable in abstract_parameters(context, scope) {
        tree.define(Key::AbstractParameter(variable));
        begin_variable(context, tree, &context.source.variables[variable], &mut Shared);
        tree.end();
    }
    write_ellipsis(tree, is_variadic(context, scope));
    tree.end();
}

pub fn begin_declaration<'a>(context: &Context<'a>, tree: &mut Tree<'a>, scope: Scope) {
    tree.begin(DW_TAG_subprogram);
    heading(context, tree, scope);
    tree.flag(DW_AT_declaration, true);
    template_arguments(context, tree, scope);
    for &parameter in signature(context, scope).iter().flat_map(|ty| &ty.details.children) {
        entries::write_copy(context, tree, parameter, &mut Shared);
    }
}

/// A function that is called but not described here. Debuggers look it up by name.
pub fn declare_external<'a>(tree: &mut Tree<'a>, function: &'a SymbolData) {
    tree.begin(DW_TAG_subprogram);
    tree.string(DW_AT_name, function.name.as_bytes());
    tree.flag(DW_AT_external, !function.is_internal());
    tree.flag(DW_AT_declaration, true);
    tree.end();
}

pub fn abstract_parameters(context: &Context, scope: Scope) -> impl Iterator<Item = Variable> {
    let variables = context.source.scopes[scope].variables.iter().copied();
    variables.take_while(|&variable| context.has_variables && context.source.variables[variable].parameter.is_some())
}

fn is_object_pointer(context: &Context, variable: Variable) -> bool {
    let data = &context.source.variables[variable];
    data.is_artificial && data.parameter == Some(1) && data.declaration.name == "this"
}

fn heading<'a>(context: &Context<'a>, tree: &mut Tree<'a>, scope: Scope) {
    let data = &context.source.scopes[scope];
    let Some(function) = &data.function else { return context.declaration(tree, &data.declaration) };
    // A method's declaration has its name.
    if function.details.has(DW_AT_specification) {
        context.position(tree, &data.declaration);
    } else {
        context.declaration(tree, &data.declaration);
        tree.flag(DW_AT_external, function.is_external);
    }
    if let Some(name) = &function.linkage_name {
        tree.string(DW_AT_linkage_name, name.as_bytes());
    }
    tree.flag(DW_AT_artificial, function.is_artificial);
    tree.flag(DW_AT_noreturn, function.never_returns);
    entries::attributes(context, tree, &function.details, &Shared);
    entries::refer(tree, signature(context, scope).and_then(|ty| ty.ty), &mut Shared);
}

fn template_arguments<'a>(context: &Context<'a>, tree: &mut Tree<'a>, scope: Scope) {
    for &argument in context.source.scopes[scope].function.iter().flat_map(|it| &it.details.children) {
        entries::write_copy(context, tree, argument, &mut Shared);
    }
}

pub fn signature<'a>(context: &Context<'a>, scope: Scope) -> Option<&'a EntryData> {
    let ty = context.source.scopes[scope].function.as_ref()?.ty.filter(|_| context.has_variables)?;
    Some(&context.source.entries[ty])
}

fn is_variadic(context: &Context, scope: Scope) -> bool {
    let last = signature(context, scope).and_then(|ty| ty.details.children.last());
    last.is_some_and(|&last| context.source.entries[last].tag == DW_TAG_unspecified_parameters)
}

fn write_ellipsis(tree: &mut Tree, is_variadic: bool) {
    if is_variadic {
        tree.begin(DW_TAG_unspecified_parameters);
        tree.end();
    }
}

fn begin_variable<'a>(
    context: &Context<'a>,
    tree: &mut Tree<'a>,
    data: &'a VariableData,
    surroundings: &mut impl Surroundings<'a>,
) {
    tree.begin(if data.parameter.is_some() { DW_TAG_formal_parameter } else { DW_TAG_variable });
    context.declaration(tree, &data.declaration);
    tree.flag(DW_AT_artificial, data.is_artificial);
    entries::refer(tree, data.ty, surroundings);
}
