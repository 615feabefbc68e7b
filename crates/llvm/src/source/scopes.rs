//! Functions and lexical blocks. A chain of `else if` nests blocks without bound, so nothing here recurses.

use super::{Description, UNNUMBERED, entries};
use crate::decode::metadata::{Kind, Location, Node};
use ir::source::dwarf::*;
use ir::source::{Declaration, File, Position, Scope, ScopeData, Subprogram};

/// Where a scope node puts the positions that name it.
#[derive(Clone, Copy)]
pub struct ScopeContext {
    pub scope: Scope,
    pub file: File,
    pub function: Scope,
}

impl<'a> Description<'a> {
    /// `None` unless the node is a function, or a block that leads to one.
    pub fn place(&self, node: Option<u32>) -> Option<ScopeContext> {
        let node = node.filter(|&node| self.is_scope(node))?;
        *self.places.get(*self.indices.get(node as usize)? as usize)?
    }

    /// What a `!DILocation` says, and the node of the call that it was inlined at.
    pub fn position(&self, node: u32) -> Option<(Position, Option<u32>)> {
        let Location { line, column, scope, inlined_at } = self.metadata.location(node)?;
        let ScopeContext { scope, file, function } = self.place(scope)?;
        Some((Position { file, line, column, scope, function, inlined_at: None }, inlined_at))
    }

    fn is_scope(&self, node: u32) -> bool {
        matches!(self.metadata.kind(node), Kind::Subprogram | Kind::Block | Kind::BlockFile)
    }

    /// Makes each scope after the one around it.
    pub(super) fn read_scopes(&mut self) {
        let mut chain = Vec::new();
        for innermost in 0..self.metadata.limit() as u32 {
            let mut next = Some(innermost);
            while let Some(number) = next.filter(|&it| self.is_scope(it) && self.indices[it as usize] == UNNUMBERED) {
                let node = self.metadata.node(number);
                next = node.reference("scope").filter(|_| self.metadata.kind(number) != Kind::Subprogram);
                self.indices[number as usize] = self.places.len() as u32;
                self.places.push(None);
                chain.push((number, node));
            }
            while let Some((number, node)) = chain.pop() {
                let index = self.indices[number as usize] as usize;
                self.places[index] = self.add_scope(self.metadata.kind(number), &node);
            }
        }
    }

    fn add_scope(&mut self, kind: Kind, node: &Node<'a>) -> Option<ScopeContext> {
        let (file, declaration) = (self.file(node), self.declaration(node));
        let data = |declaration, function| ScopeData {
            declaration,
            function,
            variables: Vec::new(),
            labels: Vec::new(),
            is_visible: false,
        };
        if kind == Kind::Subprogram {
            let file = file?;
            let data = data(Declaration { scope: None, ..declaration }, Some(self.subprogram(node)));
            let scope = self.source.scopes.push(data);
            return Some(ScopeContext { scope, file, function: scope });
        }
        let outer = self.place(node.reference("scope"))?;
        let scope = if kind == Kind::Block { self.source.scopes.push(data(declaration, None)) } else { outer.scope };
        Some(ScopeContext { scope, file: file.unwrap_or(outer.file), function: outer.function })
    }

    fn subprogram(&self, node: &Node<'a>) -> Subprogram {
        // The rest of what a definition says is in the fields below, or in its declaration.
        let mut details = entries::details(self, node);
        details.attributes.retain(|it| [DW_AT_prototyped, DW_AT_specification, DW_AT_main_subprogram].contains(&it.0));
        // A thunk's is 0, so that a step goes through it.
        let has_own_body_line = node.field("scopeLine").is_some() || node.has_flag("flags", "DIFlagThunk");
        Subprogram {
            linkage_name: Some(node.string("linkageName")).filter(|name| !name.is_empty()),
            ty: self.entry(node, "type"),
            body_line: node.small(if has_own_body_line { "scopeLine" } else { "line" }),
            is_external: !node.has_flag("spFlags", "DISPFlagLocalToUnit"),
            is_artificial: node.has_flag("flags", "DIFlagArtificial"),
            never_returns: node.has_flag("flags", "DIFlagNoReturn"),
            details,
        }
    }

    /// Lists in each scope what is declared in it.
    pub(super) fn fill_scopes(&mut self) {
        let source = &mut self.source;
        for (variable, data) in &source.variables {
            data.declaration.scope.into_iter().for_each(|scope| source.scopes[scope].variables.push(variable));
        }
        for (label, declaration) in &source.labels {
            declaration.scope.into_iter().for_each(|scope| source.scopes[scope].labels.push(label));
        }
        for scope in source.scopes.values_mut() {
            if let Some(Subprogram { ty: Some(ty), details, .. }) = &mut scope.function {
                let convention = source.entries[*ty].details.get(DW_AT_calling_convention);
                details.add(DW_AT_calling_convention, convention.cloned());
            }
            scope.variables.sort_by_key(|&variable| source.variables[variable].parameter.unwrap_or(u32::MAX));
            scope.is_visible = !scope.variables.is_empty() || !scope.labels.is_empty();
        }
        let imports = source.entries.values().filter(|entry| entry.details.has(DW_AT_import)).map(|it| &it.declaration);
        for scope in source.globals.iter().map(|it| &it.declaration).chain(imports).filter_map(|it| it.scope) {
            source.scopes[scope].is_visible = true;
        }
        for (scope, data) in &source.scopes {
            let outer = data.declaration.scope.filter(|_| !data.is_visible);
            self.visible.push(outer.map_or(scope, |outer| self.visible[outer]));
        }
    }
}
