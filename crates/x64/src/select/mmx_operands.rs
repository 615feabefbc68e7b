//! Operands of inline assembly in the registers of MMX.
//!
//! No value stays in those, since they are the x87's too. A `y` operand gets an `xmm` register, and the statement
//! itself moves it to or from an `mm` register.

use codegen::assembly::{Escape, expand};
use ir::{Asm, AsmOperand, Error};

fn wants_mmx(operand: &AsmOperand) -> bool {
    !operand.is_indirect && operand.constraint.contains('y') && !operand.constraint.contains(['{', 'x', 'r'])
}

/// The same statement with no `y` operand, or `None` if it has none.
pub fn without_mmx_operands(asm: &Asm) -> Result<Option<Asm>, Error> {
    if !asm.operands.iter().any(wants_mmx) {
        return Ok(None);
    } else if asm.labels() > 0 {
        return Err(Error::new("`asm goto` with a `y` operand is not supported"));
    }
    let prefix = if asm.is_intel() { "" } else { "%" };
    let names = (0..8).map(|number| format!("mm{number}"));
    let mut free = names.filter(|name| !asm.clobbers.contains(name)).map(|name| format!("{prefix}{name}"));
    let (mut placed, mut registers) = (asm.clone(), Vec::<Option<String>>::new());
    let (mut before, mut after) = (String::new(), String::new());
    for (number, operand) in asm.operands.iter().enumerate() {
        let mut register = operand.constraint.parse().ok().and_then(|tie: usize| registers.get(tie)?.clone());
        if wants_mmx(operand) {
            placed.operands[number].constraint = "x".to_owned();
            register = Some(free.next().ok_or_else(|| Error::new("inline assembly needs too many `mm` registers"))?);
        }
        match &register {
            Some(mm) if operand.is_output => after += &format!("\n\tmovq2dq $({mm}, ${number}$|${number}, {mm}$)"),
            Some(mm) => before += &format!("movdq2q $(${number}, {mm}$|{mm}, ${number}$)\n\t"),
            None => {}
        }
        registers.push(register);
    }
    let text = expand(asm, |escape| {
        Ok(match escape {
            Escape::Operand { number, .. } if let Some(Some(mm)) = registers.get(number) => mm.clone(),
            unchanged => unchanged.to_string(),
        })
    })?;
    Ok(Some(Asm { template: before + &text + &after, ..placed }))
}
