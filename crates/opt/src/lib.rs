//! Candor's optimisation passes.
//!
//! [`PASSES`] lists them in order. A runner gives each function the [`Stage::Early`] ones, callees first and in the
//! batches that [`Program`] hands out. It then drops what is unused, and gives the rest the [`Stage::Late`] ones.
//!
//! A pass reads and edits the code:
//!
//! ```
//! fn drop_flags(editor: &mut ir::Editor) {
//!     let sums: Vec<_> = editor.all_insts().filter(|&inst| editor[inst].op == ir::Op::Binary(ir::Binary::Add)).collect();
//!     sums.into_iter().for_each(|sum| editor.set_flags(sum, ir::Flags::empty()));
//! }
//! ```
//!
//! It cannot read a record, of its own function or of a callee:
//!
//! ```compile_fail,E0609
//! fn pass(editor: &mut ir::Editor) { let _ = &editor.records; }
//! ```
//! ```compile_fail,E0616
//! fn pass(editor: &mut ir::Editor) { let _ = &editor.function.body.records; }
//! ```
//! ```compile_fail,E0616
//! fn pass(callee: ir::Callee) { let _ = &callee.0.body.records; }
//! ```
//! ```compile_fail,E0624
//! fn pass(editor: &mut ir::Editor, context: &candor_opt::Context) { context.program.function(editor.symbol()); }
//! ```
//!
//! Nor can it move or drop one, or change the code behind the records' back:
//!
//! ```compile_fail,E0624
//! fn pass(editor: &mut ir::Editor, edge: ir::Edge) { editor.forget([body::Site::On(edge)].into_iter()); }
//! ```
//! ```compile_fail,E0596
//! fn pass(editor: &mut ir::Editor, inst: ir::Value) { editor[inst].args.clear(); }
//! ```
//! ```compile_fail,E0596
//! fn pass(editor: &mut ir::Editor, edge: ir::Edge, from: ir::Block) { editor.move_edge_source(edge, from); }
//! ```

mod analysis;
mod build;
mod context;
mod inspect;
mod passes;
mod program;
#[cfg(test)]
mod tests;

pub use context::{Context, Costs, Level};
pub use passes::{PASSES, Pass, Stage};
pub use program::Program;
