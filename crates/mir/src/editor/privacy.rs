//! Tests that a machine pass cannot read or move a record. Each statement compiles for a `Function`, which shows that
//! nothing else is wrong with it, and must not for an `Editor`.

macro_rules! forbidden {
    ($($name:ident: $statement:literal;)*) => {$(
        #[doc = concat!("```\nfn pass(f: &mut candor_mir::Function, inst: candor_mir::InstId) {", $statement, ";}\n```")]
        #[doc = concat!("```compile_fail\nfn pass(f: &mut candor_mir::Editor, inst: candor_mir::InstId) {", $statement, ";}\n```")]
        mod $name {}
    )*};
}

forbidden! {
    reading_a_record: "f.body.records.at(body::Site::Before(inst)).next()";
    taking_records: "f.body.records.take(body::Site::Before(inst))";
    moving_an_instruction_unchecked: "f.body.place_before(inst, inst)";
    reading_through_the_form: "ir::form::Form::parts(f).body.records.all().count()";
    reading_a_ghost: "f.ghosts.values()";
    asking_for_debug_information: "f.scope.is_some()";
    asking_for_the_level: "f.is_anchored";
}
