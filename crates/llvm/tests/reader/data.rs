//! Symbols, their contents, and the layout of types.

use crate::read;
use ir::{Contents, Linkage, Module, Reference, Symbol, SymbolKind, ThreadModel};

fn symbol(module: &Module, name: &str) -> Symbol {
    module.symbols.iter().find(|symbol| symbol.1.name == name).unwrap().0
}

fn contents(module: &Module, name: &str) -> (u64, Contents) {
    match module.symbols[symbol(module, name)].kind.clone() {
        SymbolKind::Data { size, contents: Some(contents), .. } => (size, contents),
        other => panic!("{other:?}"),
    }
}

#[test]
fn initialisers_are_laid_out_with_padding() {
    let module = read(
        r#"
        %outer = type { i8, %inner, [2 x i16] }
        %inner = type <{ i8, i32 }>
        @a = global %outer { i8 -1, %inner <{ i8 2, i32 772 }>, [2 x i16] [i16 5, i16 0] }
        @b = global { float, x86_fp80 } { float 0x7FF4000000000000, x86_fp80 0xK3FFF8000000000000000 }
        @c = global fp128 0xL00000000000000013FFF000000000000
        @d = constant [4 x i8] c"a\22\\\00"
        "#,
    );
    assert_eq!(contents(&module, "a"), (10, Contents { bytes: vec![255, 2, 4, 3, 0, 0, 5, 0], references: vec![] }));
    let (size, Contents { bytes, .. }) = contents(&module, "b");
    assert_eq!((size, &bytes[..4], &bytes[23..]), (32, &0x7FA0_0000u32.to_le_bytes()[..], &[0x80, 0xFF, 0x3F][..]));
    assert_eq!(contents(&module, "c").1.bytes, (0x3FFF << 112 | 1u128).to_le_bytes());
    assert_eq!(contents(&module, "d").1.bytes, b"a\"\\\0");
}

#[test]
fn the_data_layout_decides_how_128_bit_integers_align() {
    for (layout, size) in [("e-i64:64", 24), ("e-i64:64-i128:128", 32)] {
        let module = read(&format!("target datalayout = \"{layout}\"\n@a = global {{ i8, i128 }} zeroinitializer"));
        assert_eq!(contents(&module, "a").0, size);
    }
}

#[test]
fn addresses_become_references() {
    let module = read(
        "%node = type { %node*, [2 x %pair]* }
        %pair = type { i32, %node }
        @p = external global [3 x %pair]
        @a = global %node* getelementptr inbounds ([3 x %pair], [3 x %pair]* @p, i64 0, i64 2, i32 1)
        @b = global i32 trunc (i64 sub (i64 ptrtoint (ptr @p to i64), i64 ptrtoint (ptr @b to i64)) to i32)
        @near = alias i8, getelementptr (i8, ptr @far, i64 1)
        @far = weak alias i8, ptr getelementptr (i8, ptr @a, i64 2)",
    );
    let [p, a, b, near, far] = ["p", "a", "b", "near", "far"].map(|name| symbol(&module, name));
    assert_eq!(
        contents(&module, "a").1.references,
        [Reference { offset: 0, size: 8, target: p, addend: 56, minus: None }]
    );
    assert_eq!(
        contents(&module, "b").1.references,
        [Reference { offset: 0, size: 4, target: p, addend: 0, minus: Some(b) }]
    );
    assert_eq!(module.symbols[near].kind, SymbolKind::Alias(a, 3));
    assert_eq!(module.symbols[far].linkage, Linkage::Weak);
}

#[test]
fn what_the_source_asks_of_symbols_is_kept() {
    let module = read(&crate::llvm_ir("clang-22 -fPIC features.c"));
    assert_eq!(module.relocatable, ir::Relocatable::Library);
    assert_eq!(module.constructors, [(200, symbol(&module, "start"))]);
    assert_eq!(module.symbols[symbol(&module, "counter")].thread_local, Some(ThreadModel::GeneralDynamic));
    let ratio = &module.symbols[symbol(&module, "ratio")];
    assert!(ratio.is_used && ratio.section.as_deref() == Some(".notes"));
    assert_eq!(module.symbols.values().filter(|symbol| matches!(symbol.kind, SymbolKind::Label(_))).count(), 3);
}
