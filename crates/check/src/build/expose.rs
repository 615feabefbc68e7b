//! Edits the reference's unoptimised IR so that what the source leaves undefined differs between its runs.
//!
//! Every stack slot is filled when it is allocated, and a variable again whenever its declaration is reached, and once
//! it has been destroyed.
//! `-ftrivial-auto-var-init` would not do: it skips variables whose initialiser has yet to run, and adds stops.
//! The calls added here have no line.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::language::Language;

/// Starts the producer of each unit of the reference, to tell it from those of libraries.
pub const PRODUCER: &str = "candor check: ";

/// The two arrangements of memory. A pointer that finds the same object in both has not strayed into a neighbour.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Plain,
    /// Gaps between the stack slots, and the globals in reverse order.
    Shuffled,
}

/// An `alloca`.
#[derive(Clone, Copy)]
struct Slot<'a> {
    name: &'a str,
    ty: &'a str,
    /// The number of elements, with its type.
    count: Option<&'a str>,
}

/// Variables that are all filled at the first of their declarations: those of one scope, and in C of one line.
///
/// In C++, an early way out of a block runs destructors at its last line, where later variables are in scope too. And
/// a macro's arguments have later lines than the declarations that it has yet to reach.
type Group<'a> = (&'a str, Option<&'a str>);

pub fn expose(ir: &str, language: Language, layout: Layout) -> String {
    // rustc may declare a variable after it has its value.
    let locals = ir.lines().filter(|_| language != Language::Rust).filter_map(|line| local_variable(line, language));
    let locals = FxHashMap::from_iter(locals);
    let declared = |line| declaration(line).and_then(|(address, variable)| Some((*locals.get(variable)?, address)));
    // An `always_inline` function has its variables in several others, under names that each of those gives.
    let (mut groups, mut bodies) = (FxHashMap::<Group, Vec<&str>>::default(), ir.split("\ndefine ").skip(1));
    let mut slots = FxHashMap::default();
    let mut globals = Vec::new();
    // Whether the block so far has no instruction of its own, and whether it has a declaration.
    let (mut is_bare, mut declares) = (false, false);
    let mut out = String::with_capacity(ir.len() * 5 / 4);
    for (number, line) in ir.lines().enumerate() {
        let is_named_global =
            line.strip_prefix('@').is_some_and(|name| !name.starts_with(|c: char| c.is_ascii_digit()));
        if layout == Layout::Shuffled && is_named_global {
            globals.push(line);
            continue;
        }
        if !line.starts_with('@') {
            out.extend(globals.drain(..).rev().flat_map(|line| [line, "\n"]));
        }
        // LLVM keeps a jump to the next block, and so its line, only if the jump is alone in its own.
        if is_bare && declares && line.starts_with("  br label ") {
            let _ = writeln!(out, "  br label %candor.jump.{number}\ncandor.jump.{number}:");
        }
        (is_bare, declares) = match line.starts_with(' ') {
            true if declaration(line).is_some() => (is_bare, declares || declared(line).is_some()),
            true => (false, declares),
            false => (!line.starts_with("define "), false),
        };
        match line.starts_with('!').then(|| line.split_once(", producer: \"")).flatten() {
            Some((before, after)) => out.extend([before, ", producer: \"", PRODUCER, after, "\n"]),
            None => out.extend([line, "\n"]),
        }
        if line.starts_with("define ") {
            slots.clear();
            groups.clear();
            for (group, address) in bodies.next().into_iter().flat_map(str::lines).filter_map(declared) {
                groups.entry(group).or_default().push(address);
            }
        } else if let Some(slot) = Slot::parse(line) {
            slots.insert(slot.name, slot);
            slot.fill(&mut out);
            if layout == Layout::Shuffled && slot.count.is_none() {
                let _ = writeln!(out, "  %candor.gap.{number} = alloca [{} x i8]", 1 + number * 29 % 47);
            }
        } else if let Some((group, address)) = declared(line) {
            let addresses = groups.remove(&group).unwrap_or(vec![address]);
            addresses.iter().filter_map(|address| slots.get(address)).for_each(|slot| slot.fill(&mut out));
        } else if let Some(slot) = destroyed(line).and_then(|address| slots.get(address)) {
            slot.fill(&mut out);
        }
    }
    out + "declare void @__candor_check_fill(i8*, i64, i64)\n"
}

/// The functions that leave by a tail call even without optimisation.
pub fn forced_tail_callers(ir: &str) -> Vec<String> {
    let bodies = ir.split("\ndefine ").skip(1).filter(|body| body.contains(" musttail call "));
    bodies.filter_map(|body| Some(body.split_once('@')?.1.split_once('(')?.0.to_owned())).collect()
}

/// The metadata name of a variable that has no value yet when it is declared, and its group.
fn local_variable(line: &str, language: Language) -> Option<(&str, Group<'_>)> {
    let (name, fields) = line.starts_with('!').then(|| line.split_once(" = !DILocalVariable("))??;
    let field = |key: &str| fields.split_once(key)?.1.split([',', ')']).next();
    let group = (field("scope: ")?, field(" line: ").filter(|_| language != Language::Cxx));
    (!fields.contains("arg: ") && !fields.contains("DIFlagArtificial")).then_some((name, group))
}

/// The object that a line gives to a destructor of C++, or drops in Rust.
fn destroyed(line: &str) -> Option<&str> {
    let (callee, arguments) = line.strip_prefix("  call void @")?.split_once("(ptr ")?;
    let is_destructor = callee.starts_with("_Z") && ["D1Ev", "D2Ev"].iter().any(|ending| callee.ends_with(ending));
    let address = arguments[arguments.find('%')?..].split_once(')')?.0;
    (is_destructor || callee.contains("drop_in_place")).then_some(address)
}

/// The address and the variable of a plain declaration, written as a record or as an intrinsic call.
fn declaration(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let operands = line.strip_prefix("#dbg_declare(").or_else(|| line.strip_prefix("call void @llvm.dbg.declare("))?;
    let (before, _) = operands.split_once(" !DIExpression()")?;
    let mut words = before.rsplit([' ', ',']).filter(|word| !["", "metadata"].contains(word));
    let variable = words.next()?;
    Some((words.next()?, variable))
}

impl<'a> Slot<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (name, rest) = line.starts_with("  %").then(|| line.trim_start().split_once(" = alloca "))??;
        let (operands, _) = rest.rsplit_once(", align ")?;
        let comma = operands.rfind(", i64 ").or(operands.rfind(", i32 "));
        Some(match comma.filter(|_| operands.ends_with(|c: char| c.is_alphanumeric())) {
            Some(comma) => Slot { name, ty: &operands[..comma], count: Some(&operands[comma + 2..]) },
            None => Slot { name, ty: operands, count: None },
        })
    }

    /// Pointer types are spelled in the old way, which every version of LLVM reads.
    fn fill(self, out: &mut String) {
        let (Slot { name, ty, count }, number) = (self, out.len());
        let pointer = if ty == "ptr" { ty.to_owned() } else { format!("{ty}*") };
        let size = format!("ptrtoint ({pointer} getelementptr ({ty}, {pointer} null, i32 1) to i64)");
        let count = count.unwrap_or("i64 1");
        let widen = if count.starts_with("i64") { "bitcast" } else { "zext" };
        let _ = writeln!(out, "  %candor.count.{number} = {widen} {count} to i64");
        let count = format!("i64 %candor.count.{number}");
        let _ = writeln!(out, "  %candor.slot.{number} = bitcast {pointer} {name} to i8*");
        let _ = writeln!(out, "  call void @__candor_check_fill(i8* %candor.slot.{number}, i64 {size}, {count})");
    }
}
