use candor_ir::text::parse;
use candor_ir::verify::{self, Fault, Report};

fn report(body: &str) -> Report {
    let text = format!(
        "file0 name=\"a.c\"\ntype0 size=4\nscope0 name=\"f\" function={{}}\nscope1 name=\"other\" function={{}}
        var0 name=\"x\" scope=scope0 ty=type0\nvar1 name=\"y\" scope=scope1 ty=type0
        function @f(i32, i1) -> (i32) scope=scope0 {{\np0 variable=var0 size=4\n{body}\n}}"
    );
    verify::module(&parse(&text).unwrap().0)
}

fn faults(body: &str) -> Vec<Fault> {
    let Report { errors, warnings } = report(body);
    assert_eq!(errors, []);
    warnings.into_iter().map(|warning| warning.0).collect()
}

#[test]
fn broken_code_is_an_error() {
    for (body, problem) in [
        ("b0:\nv0:i32 = add arg0, arg1\nreturn v0", "`v0:i32 = add arg0, arg1`: its types do not fit"),
        ("b0:\nv0:i32 = add arg0\nreturn v0", "wrong number of arguments"),
        ("b0:\nv0:i32 = zero_extend arg0\nreturn v0", "types do not fit"),
        ("b0:\nreturn", "types do not fit"),
        ("b0:\nv0:i32 = add arg0, 1", "b0 must end in a terminator"),
        ("b0:\ntrap\ntrap", "a terminator must end its block"),
        ("b0:\njump to b0", "an edge leads to the entry block"),
        ("b0:\nbranch arg1 to b1\nb1:\ntrap", "a branch needs two edges"),
        ("b0:\nswitch arg0 with cases([1:0, 1:0]) to b1\nb1:\ntrap", "two cases have the same value"),
        ("b0:\nbranch arg1 to b1, b1\nb1:\nv0:i32 = phi 1\nreturn v0", "one input for each edge"),
        ("b0:\njump to b1\nb1:\nanchor\nv0:i32 = phi 1\nreturn v0", "phis must come first"),
        ("b0:\nv0:i32 = add v0, 1\nreturn v0", "the definition of v0 does not dominate it"),
        ("b0:\nbranch arg1 to b1, b2\nb1:\nv0:i32 = add arg0, 1\njump to b2\nb2:\nreturn v0", "does not dominate"),
        ("b0:\nreturn v0\nghost v0:i32 = add arg0, 1", "it uses v0, which no code computes"),
        ("b0:\nbind p0, g0\ntrap\nghost g0:i32 = add g0, 1", "depends on itself"),
        ("b0:\nbind p0, g0\ntrap\nghost g0:i32 = add arg0, arg1", "the types of a ghost do not fit"),
        ("s0 size=4\nb0:\nkeep(s0, 1) arg0\ntrap", "it writes outside its slot"),
    ] {
        let errors = report(body).errors;
        assert!(errors.len() == 1 && errors[0].message.contains(problem), "{body}: {errors:?}");
    }
}

#[test]
fn a_use_before_its_definition_is_a_warning() {
    let early = [Fault::UseBeforeDefinition];
    assert_eq!(faults("b0:\nv0:i32 = add arg0, 1\nbind p0, v0\nreturn v0"), []);
    assert_eq!(faults("b0:\nbind p0, v0\nv0:i32 = add arg0, 1\nreturn v0"), early);
    assert_eq!(faults("b0:\njump to b1\non 0: bind p0, v0\nb1:\nv0:i32 = add arg0, 1\nreturn v0"), early);
    let around_a_loop = "b0:\njump to b1\nb1:\nv0:i32 = phi 0, v1\nbind p0, v1\njump to b2
        b2:\nv1:i32 = add v0, 1\nbranch arg1 to b1, b3\nb3:\nreturn v1";
    assert_eq!(faults(around_a_loop), early);
}

#[test]
fn a_ghost_is_defined_where_its_operands_are() {
    let with =
        |ghost: &str| faults(&format!("b0:\nbind p0, g0\nv0:i32 = add arg0, 1\nreturn v0\nghost g0:i32 = {ghost}"));
    assert_eq!(with("mul arg0, 2"), []);
    assert_eq!(with("assigned"), []);
    assert_eq!(with("mul arg0, v0"), [Fault::UseBeforeDefinition]);
}

#[test]
fn a_variable_must_be_the_functions_own_and_hold_its_fragment() {
    let with = |piece: &str| faults(&format!("{piece}\nb0:\nbind p1, arg0\nreturn arg0"));
    assert_eq!(with("p1 variable=var1 size=4"), [Fault::ForeignVariable]);
    let inlined = "loc0 line=1\nloc1 scope=scope1 function=scope1 inlined_at=loc0";
    assert_eq!(with(&format!("{inlined}\np1 variable=var1 size=4 inlined_at=loc0")), []);
    assert_eq!(with(&format!("{inlined}\np1 variable=var0 size=4 inlined_at=loc0")), [Fault::ForeignVariable]);
    assert_eq!(with("p1 variable=var0 offset=2 size=2"), []);
    assert_eq!(with("p1 variable=var0 offset=2 size=4"), [Fault::StrayFragment]);
}
