use crate::module;
use candor_interp::{Agreement, Ending, Limits, compare, run};

const LOOP: &str = include_str!("loop.cir");

/// Compares a module with what these replacements make of it.
fn judge(before: &str, edits: &[(&str, &str)]) -> Result<Agreement, String> {
    let after = edits.iter().fold(before.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    compare(&module(before), &module(&after), Limits::default())
}

fn fault(edits: &[(&str, &str)]) -> String {
    judge(LOOP, edits).unwrap_err()
}

fn anchored() -> String {
    LOOP.replace("scope=scope0 {", "scope=scope0 is_anchored {")
}

#[test]
fn the_trace_has_every_stop_and_effect() {
    let outcome = run(&module(LOOP), Limits::default());
    assert_eq!(outcome.lines, [3, 5, 6, 7, 5, 6, 7, 5, 6, 7, 9]);
    assert_eq!(outcome.output, b"abc");
    assert_eq!(judge(LOOP, &[]), Ok(Agreement { observations: 16, values: 51, ending: Ending::Exit(0) }));
}

#[test]
fn no_sound_module_makes_the_interpreter_panic() {
    let words: Vec<&str> = LOOP[LOOP.find("symbol").unwrap()..].split_inclusive([' ', '\n', '=', ':']).collect();
    let mut spare = words.clone();
    spare.sort_unstable();
    spare.dedup();
    let (original, limits) = (module(LOOP), Limits { steps: 200, ..Limits::default() });
    let mut verdicts = [0, 0];
    for (at, word) in (0..words.len()).flat_map(|at| spare.iter().skip(at % 2).step_by(2).map(move |word| (at, word))) {
        if let Ok((changed, _)) = ir::text::parse(&[&words[..at], &[*word], &words[at + 1..]].concat().concat())
            && ir::verify::module(&changed).errors.is_empty()
            && changed.source == original.source
        {
            verdicts[usize::from(compare(&original, &changed, limits).is_ok())] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 20), "{verdicts:?}");
}

#[test]
fn an_undefined_result_may_become_any_value_but_not_the_reverse() {
    assert!(judge(&LOOP.replace("return i32 0", "return i32 undef"), &[("i32 undef", "i32 5")]).is_ok());
    assert!(fault(&[("return i32 0", "return i32 undef")]).contains("the result(unavailable)"));
}

#[test]
fn a_stale_binding_is_caught() {
    assert_eq!(
        fault(&[("on 1: bind p0, v3", "")]),
        "loop.c:9 in `main`: at hit 1, `i` is 2, but before the pass it was 3"
    );
}

#[test]
fn swapped_assignments_are_caught() {
    let before = LOOP.replace("bind p1, v1", "bind p1, i32 7\nbind p1, v1");
    let fault = judge(&before, &[("bind p1, i32 7\nbind p1, v1", "bind p1, v1\nbind p1, i32 7")]).unwrap_err();
    assert_eq!(fault, "loop.c:6 in `main`: at hit 1, `down` is 7, but before the pass it was 0");
}

#[test]
fn the_previous_iterations_value_is_caught() {
    let fault = fault(&[("bind p0, v0", "bind p0, v5")]);
    assert_eq!(fault, "loop.c:5 in `main`: at hit 2, `i` is 0, but before the pass it was 1");
}

#[test]
fn a_ghost_with_the_wrong_sign_is_caught() {
    let ghosts = |extend: &str| format!("bind p1, g1\nghost g0:i8 = truncate v1\nghost g1:i32 = {extend} g0");
    assert!(judge(LOOP, &[("bind p1, v1", &ghosts("sign_extend"))]).is_ok());
    let fault = fault(&[("bind p1, v1", &ghosts("zero_extend"))]);
    assert_eq!(fault, "loop.c:6 in `main`: at hit 2, `down` is 255, but before the pass it was -1");
}

#[test]
fn a_store_moved_past_a_stop_is_caught() {
    let fault = fault(&[("store @total, v1", ""), ("v2:i32 = add", "store @total, v1\nv2:i32 = add")]);
    assert_eq!(fault, "loop.c:7 in `main`: byte 0 of `total` is 0, but before the pass it was -1");
}

#[test]
fn a_miscompile_is_caught() {
    let fault = fault(&[("v0, 97", "v0, 98")]);
    assert_eq!(fault, "loop.c:7 in `main`: the program prints \"b\", but before the pass it prints \"a\"");
}

#[test]
fn a_lost_stop_is_caught_unless_it_is_hidden() {
    let (stop, hidden) = ("stop loc=loc2 index=2", "hidden scope0:2");
    assert_eq!(
        fault(&[(stop, "")]),
        "loop.c:6 in `main`: the program stops at line 7, but before the pass it stops at line 6"
    );
    assert!(judge(LOOP, &[(stop, hidden)]).is_ok());
    assert!(judge(&anchored(), &[(stop, hidden)]).unwrap_err().contains("the stop on line 6 is hidden"));
}

#[test]
fn a_value_may_become_unavailable_unless_its_function_is_anchored() {
    let edit = [("bind p1, v1", "bind p1, none")];
    assert!(judge(LOOP, &edit).is_ok());
    assert!(judge(&anchored(), &edit).unwrap_err().contains("`down` is unavailable, but before the pass it was 0"));
}

#[test]
fn a_keep_stands_in_for_a_binding_and_must_be_right() {
    let home = ("var1 size=4", "var1 size=4 home={slot=s1}");
    assert!(judge(&anchored(), &[home, ("bind p1, v1", "keep(s1, 0) v1\nbind p1, none")]).is_ok());
    let fault = judge(&anchored(), &[home, ("bind p1, v1", "keep(s1, 0) v0\nbind p1, v1")]).unwrap_err();
    assert!(fault.contains("at hit 2, `down` is 1 in its slot, but before the pass it was -1"), "{fault}");
}

#[test]
fn a_pointer_may_move_with_its_object_but_not_within_it() {
    assert!(judge(LOOP, &[("store s0, i32 0", "store s1, i32 0\nstore s0, i32 0")]).is_ok());
    assert!(fault(&[("bind p3, s0", "bind p3, g0\nghost g0:i64 = offset s0, 1")]).contains("`p` is the stack address"));
}

#[test]
fn a_choice_between_addresses_that_cannot_be_made_is_unavailable() {
    let before =
        LOOP.replace("store s0, i32 0", "store s0, i32 0\nstore s1, i32 0").replace("bind p3, s0", "bind p3, s1");
    let ghost = "ghost v9:i64 = select v8, s0, 0\nghost v8:i1 = unknown\np0 variable";
    judge(&before, &[("bind p3, s1", "bind p3, v9"), ("p0 variable", ghost)]).unwrap();
}
