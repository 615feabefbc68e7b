//! Debug records become pieces and bindings.

use crate::read;
use body::Record;
use ir::source::AttributeValue;
use ir::source::dwarf::DW_AT_bit_size;
use ir::{Function, Op, Value};

/// A function with these instructions, in which `!5` is a `long` and `!7` is a position.
fn function(instructions: &str) -> Function {
    let text = format!(
        r#"define void @f(i64 %a, i32 %b, ptr %p) !dbg !3 {{
        {instructions}
        ret void
        }}
        !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "f.c", directory: "")
        !3 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0)
        !5 = !DILocalVariable(name: "x", scope: !3, file: !1, line: 2, type: !6)
        !6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
        !7 = !DILocation(line: 2, scope: !3)"#
    );
    read(&text).functions.remove(0)
}

/// With 100 for each parameter.
fn evaluate(function: &Function, value: Value) -> Option<u128> {
    let inst = function.definition(value);
    let args = inst.args.iter().map(|&arg| Some((function.definition(arg).ty, evaluate(function, arg)?)));
    let args = args.collect::<Option<Vec<_>>>()?;
    if let Op::Param(_) = inst.op { Some(100) } else { ir::eval::evaluate(inst.op, inst.ty, inst.flags, &args) }
}

/// The offset of each piece that is bound, and its value.
fn bindings(function: &Function) -> Vec<(u32, Option<u128>)> {
    let binding = |record| match record {
        Record::Bind(piece, value) => {
            Some((function.body.records.pieces[piece].offset, value.and_then(|value| evaluate(function, value))))
        }
        _ => None,
    };
    function.body.placed_records().filter_map(binding).collect()
}

#[test]
fn an_integer_keeps_its_width_in_bits() {
    let module = read(
        r#"!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "f.c", directory: "")
        !2 = !DIBasicType(name: "_BitInt(19)", size: 32, dataSize: 19, encoding: DW_ATE_signed)"#,
    );
    let entry = module.source.entries.values().next().unwrap();
    assert_eq!((entry.size, entry.details.get(DW_AT_bit_size)), (Some(4), Some(&AttributeValue::Unsigned(19))));
}

#[test]
fn expressions_are_computed_or_unavailable() {
    for (operands, expression, expected) in [
        ("i32 -2", "", Some(u64::MAX as u128 - 1)),
        ("i1 true", "", Some(1)),
        ("i64 poison", "", None),
        ("i64 %a", "DW_OP_constu, 3, DW_OP_mul, DW_OP_plus_uconst, 1, DW_OP_stack_value", Some(301)),
        (
            "!DIArgList(i64 %a, i64 30)",
            "DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_minus, DW_OP_stack_value",
            Some(70),
        ),
        (
            "i8 -1",
            "DW_OP_LLVM_convert, 8, DW_ATE_unsigned, DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_stack_value",
            Some(255),
        ),
        ("i64 %a", "DW_OP_push_object_address, DW_OP_stack_value", None),
        ("ptr %p", "DW_OP_deref, DW_OP_stack_value", None),
    ] {
        let record = format!("#dbg_value({operands}, !5, !DIExpression({expression}), !7)");
        let intrinsic = format!(
            "call void @llvm.dbg.value(metadata {operands}, metadata !5, metadata !DIExpression({expression})), !dbg !7"
        );
        for text in [record, intrinsic] {
            assert_eq!(bindings(&function(&text)), [(0, expected)], "{text}");
        }
    }
}

#[test]
fn overlapping_fragments_become_disjoint_pieces() {
    let function = function(
        "#dbg_value(i64 8589934593, !5, !DIExpression(), !7)
        #dbg_value(i32 %b, !5, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !7)",
    );
    assert_eq!(bindings(&function), [(0, Some(1)), (4, Some(2)), (4, Some(100))]);
}

#[test]
fn a_binding_before_its_definition_stays_where_it_is() {
    let function = function("#dbg_value(i64 %sum, !5, !DIExpression(), !7)\n%sum = add i64 %a, 1");
    let sum = function.body.code.all_insts().next().unwrap();
    let before: Vec<_> = function.body.records.at(body::Site::Before(sum)).map(Record::value).collect();
    assert_eq!(before, [Some(sum)]);
    assert!(function.ghosts.early.contains(&sum));
}

#[test]
fn a_declaration_gives_a_home_or_an_address() {
    let in_slot = function("%x = alloca i64\n#dbg_declare(ptr %x, !5, !DIExpression(), !7)");
    assert!(in_slot.body.records.pieces.values().next().unwrap().home.is_some());
    assert_eq!(bindings(&in_slot), []);
    for text in [
        "#dbg_declare(ptr %p, !5, !DIExpression(), !7)",
        "%kept = alloca ptr\nstore ptr %p, ptr %kept\n#dbg_declare(ptr %kept, !5, !DIExpression(DW_OP_deref), !7)",
    ] {
        let elsewhere = function(text);
        assert!(elsewhere.body.records.pieces.values().next().unwrap().indirect);
        assert_eq!(bindings(&elsewhere), [(0, Some(100))]);
    }
}

#[test]
fn an_assignment_is_its_value_unless_a_callee_could_change_it() {
    let assignment = "%x = alloca i64\n#dbg_assign(i64 %a, !5, !DIExpression(), !9, ptr %x, !DIExpression(), !7)";
    assert_eq!(bindings(&function(assignment)), [(0, Some(100))]);
    assert_eq!(bindings(&function(&format!("{assignment}\ncall void %p(ptr %x)"))), [(0, None)]);
}

/// As a test is written by hand: the function has no `!dbg`, and one of its blocks has no label.
const ORPHAN: &str = r#"define i64 @NAME(i64) GROUP {
      #dbg_value(i64 %3, !5, !DIExpression(), !7)
    br label %2
    %3 = add i64 %0, 1
    ret i64 %3
    }
    !llvm.dbg.cu = !{!0}
    !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
    !1 = !DIFile(filename: "f.c", directory: "")
    !3 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0)
    !4 = distinct !DILexicalBlock(scope: !3, file: !1, line: 2)
    !5 = !DILocalVariable(name: "x", scope: !4, file: !1, line: 2, type: !6)
    !6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
    !7 = !DILocation(line: 2, scope: !4)"#;

#[test]
fn a_function_takes_its_scope_from_its_records() {
    let text = |name, group| ORPHAN.replace("NAME", name).replace("GROUP", group);
    assert!(read(&text("f", "")).functions[0].scope.is_some());
    assert!(read(&text("inlines_f", "")).functions[0].scope.is_none());
    let options = candor_llvm::Options { verify_only: true, ..Default::default() };
    let warnings = ir::verify::module(&crate::read_with(&text("g", "#3"), options)).warnings;
    assert!(warnings.iter().any(|warning| warning.0 == ir::verify::Fault::UseBeforeDefinition), "{warnings:?}");
    assert!(candor_llvm::read(text("f", "#3").as_bytes(), Default::default()).is_err());
}
