//! Names a function or a global with its namespaces and classes, as `break` and `print` take it.
//!
//! Template arguments and parameters are left out. Compilers spell them differently, and gdb does without them: one name
//! stands for all the instances and overloads.

use std::collections::BTreeSet;
use std::sync::Mutex;

use anyhow::Result;
use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::entries::{Node, Units};

/// For each function and variable that is declared in a namespace or a class: its full name, and the class's file.
#[derive(Default)]
pub struct Names(FxHashMap<(usize, UnitOffset), (&'static str, Option<u64>)>);

impl Names {
    pub fn add_unit(&mut self, units: Units, unit: usize) -> Result<()> {
        // What goes before the names of each open entry's children, and its file.
        let mut prefixes: Vec<(String, Option<u64>)> = Vec::new();
        let header = units.unit(unit);
        let mut cursor = header.entries();
        while let Some(entry) = cursor.next_dfs()? {
            prefixes.truncate(entry.depth().max(0) as usize);
            let (outer, file) = prefixes.last().map_or(("", None), |(prefix, file)| (prefix, *file));
            let node = Node { unit, entry: entry.clone() };
            let name = || units.name(&node).map(without_arguments).filter(|name| !name.is_empty());
            let prefix = match entry.tag() {
                gimli::DW_TAG_namespace => match name() {
                    None if outer.is_empty() => String::new(),
                    name => format!("{outer}{}::", name.unwrap_or("(anonymous namespace)")),
                },
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => match name() {
                    Some(name) => format!("{outer}{name}::"),
                    None => format!("{{type at line {}}}::", node.number(gimli::DW_AT_decl_line).unwrap_or(0)),
                },
                tag => {
                    let is_static = tag == gimli::DW_TAG_member && entry.has_attr(gimli::DW_AT_declaration);
                    if (is_static || tag == gimli::DW_TAG_subprogram || tag == gimli::DW_TAG_variable)
                        && let Some(name) = name().filter(|_| !outer.is_empty())
                    {
                        self.0.insert((unit, entry.offset()), (intern(qualify(outer, name)), file));
                    }
                    String::new()
                }
            };
            prefixes.push((prefix, node.file()));
        }
        Ok(())
    }

    /// Given an entry, and then those that it inherits from.
    pub fn of<'a>(&self, units: Units<'_, 'a>, lineage: &[Node<'a>]) -> Option<&'a str> {
        let qualified = lineage.iter().rev().find_map(|node| self.0.get(&(node.unit, node.entry.offset())));
        qualified.map(|it| it.0).or_else(|| lineage.iter().find_map(|node| units.name(node)).map(without_arguments))
    }

    /// The unit and the number of the file of a member's class.
    pub fn class_file(&self, member: &Node) -> Option<(usize, u64)> {
        Some((member.unit, self.0.get(&(member.unit, member.entry.offset()))?.1?))
    }
}

/// Whether a debugger's user could type a function's name.
pub fn can_be_typed(name: &str) -> bool {
    !name.starts_with(['{', '?'])
}

fn qualify(outer: &str, name: &str) -> String {
    match outer.strip_prefix("{type").and_then(|rest| rest.strip_suffix("}::")) {
        Some(place) if name == "operator()" => format!("{{lambda{place}}}"),
        _ => format!("{outer}{name}"),
    }
}

fn without_arguments(name: &str) -> &str {
    let Some(symbol) = name.strip_prefix("operator<") else { return name.split('<').next().unwrap_or(name).trim_end() };
    // Of `operator<<T>` and `operator<<<T>`, the last `<` opens the arguments.
    let (run, rest) = symbol.split_at(symbol.len() - symbol.trim_start_matches('<').len());
    match rest.find('<') {
        _ if rest.is_empty() => name,
        opening if rest.starts_with(['=', ' ']) => {
            name[..name.len() - rest.len() + opening.unwrap_or(rest.len())].trim_end()
        }
        _ => &name[.."operator".len() + run.len()],
    }
}

/// Every build of a check has the same few names.
fn intern(name: String) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().expect("no holder of the lock panics");
    names.get(&*name).copied().unwrap_or_else(|| {
        let name = &*name.leak();
        names.insert(name);
        name
    })
}
