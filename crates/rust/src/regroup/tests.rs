//! Random crates, regrouped and then linked by the rules of a linker.

use super::*;
use proptest::prelude::*;
use std::fmt::Write;

const UNITS: usize = 4;

#[derive(Clone, Debug)]
struct Function {
    unit: usize,
    is_library: bool,
    is_exported: bool,
    is_large: bool,
    callees: Vec<usize>,
}

fn functions() -> impl Strategy<Value = Vec<Function>> {
    let one = (0..UNITS, any::<[bool; 3]>(), prop::collection::vec(0..12usize, 0..4));
    let one = one.prop_map(|(unit, [is_library, is_exported, is_large], callees)| Function {
        unit,
        is_library,
        is_exported,
        is_large,
        callees,
    });
    prop::collection::vec(one, 12)
}

/// As rustc would write them. Each unit has a constant of the same name, and describes the same type.
fn units(functions: &[Function]) -> Vec<String> {
    let unit = |unit: usize| {
        let mut text = format!("source_filename = \"u{unit}\"\n@c = private unnamed_addr constant i8 {unit}\n");
        let mut nodes = String::new();
        for (index, function) in functions.iter().enumerate() {
            let is_far = functions.iter().any(|it| it.unit != function.unit && it.callees.contains(&index));
            let linkage = if function.is_exported {
                ""
            } else if is_far {
                "hidden "
            } else {
                "internal "
            };
            let (node, krate) = (10 + index, if function.is_library { 1 } else { 2 });
            if function.unit == unit {
                _ = writeln!(text, "define {linkage}void @_ZN{index}() #0 !dbg !{node} {{\n  load i8, ptr @c");
                function.callees.iter().for_each(|callee| _ = writeln!(text, "  call void @_ZN{callee}()"));
                text += &"  fence seq_cst\n".repeat(if function.is_large { SMALL } else { 0 });
                text += "  ret void\n}\n";
                _ = writeln!(nodes, "!{node} = distinct !DISubprogram(name: \"@f!1\", scope: !{krate}, type: !3)");
            } else if function.is_exported || is_far {
                _ = writeln!(text, "declare {linkage}void @_ZN{index}() #0");
            }
        }
        text + "attributes #0 = { uwtable }\n!llvm.dbg.cu = !{!0}\n!0 = distinct !DICompileUnit()\n\
                !1 = !DINamespace(name: \"core\", scope: null)\n!2 = !DINamespace(name: \"mine\", scope: null)\n\
                !3 = !DICompositeType(elements: !4, identifier: \"t\")\n!4 = !{!3}\n"
            + &nodes
    };
    (0..UNITS).map(unit).collect()
}

/// The modules and their keys, then the offer.
fn regroup(units: &[String], level: Level) -> (Vec<(u128, String)>, String) {
    let user_crates = ["mine".to_owned()];
    let mut program = Program::new(Crate { name: "mine", level, user_crates: &user_crates }, units, &[]).unwrap();
    let parts = program.divide();
    (parts.iter().map(|part| (program.key(part), program.text(part))).collect(), program.text(&program.offer()))
}

fn is_emitted(item: &Item) -> bool {
    item.is_defined && !item.prefix.contains("available_externally")
}

fn index_of(item: &Item) -> usize {
    unit::number(&item.name.trim_matches('"')["_ZN".len()..]).unwrap().0
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 100, ..Default::default() })]

    #[test]
    fn the_modules_link_and_mean_the_same(functions in functions(), level in prop::sample::select(&[Level::Debug, Level::Speed])) {
        let (texts, offer) = regroup(&units(&functions), level);
        let modules: Vec<Unit> = texts.iter().map(|it| Unit::parse(&it.1).unwrap()).collect();
        let emitted: Vec<&Item> = modules.iter().flat_map(|it| &it.items).filter(|it| it.is_function && is_emitted(it)).collect();
        for (index, function) in functions.iter().enumerate() {
            let copies = emitted.iter().filter(|it| index_of(it) == index).count();
            prop_assert!(copies == 1 || (copies == 0 && function.is_library && !function.is_exported));
        }
        let offer = Unit::parse(&offer).unwrap();
        for (position, module) in modules.iter().chain([&offer]).enumerate() {
            prop_assert!(module.nodes.iter().filter(|node| node.contains("identifier")).count() <= 1);
            for (index, item) in module.items.iter().enumerate().filter(|it| it.1.is_function) {
                let is_nameable = |it: &&Item| it.linkage == Linkage::Exported || (it.linkage == Linkage::Hidden && position < modules.len());
                prop_assert!(is_emitted(item) || emitted.iter().any(|it| it.name == item.name && is_nameable(it)));
                if !item.is_defined {
                    continue;
                }
                let function = &functions[index_of(item)];
                prop_assert!(function.is_library || item.header.contains("!dbg"));
                prop_assert!(function.is_library || level != Level::Debug || position < modules.len());
                let constant = &module.items[module.references(index)[0]];
                prop_assert_eq!(constant.header, format!("unnamed_addr constant i8 {}", function.unit));
                let called = item.code().filter_map(|line| line.strip_prefix("  call void @")).map(unit::name);
                let callees: Vec<usize> = called.map(|name| index_of(&module.items[module.find(name).unwrap()])).collect();
                prop_assert_eq!(&callees, &function.callees);
            }
        }
    }

    #[test]
    fn an_unchanged_key_means_unchanged_text(before in functions(), other in functions(), edited in 0..12usize) {
        let mut after = before.clone();
        after[edited] = other[edited].clone();
        let (old, new) = (regroup(&units(&before), Level::Debug).0, regroup(&units(&after), Level::Debug).0);
        for (key, text) in &new {
            prop_assert!(old.iter().all(|it| it.0 != *key || it.1 == *text));
        }
    }
}
