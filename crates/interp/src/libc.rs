//! Enough of the C library for test programs.

use crate::datum::{self, Byte, Datum, Word};
use crate::machine::{Ending, Landing, Machine, Run, address};
use crate::memory::Region;
use crate::printf::format;
use ir::{Arch, Flags, Op, Signature, Type, Unary, Value};

/// No limit on a string's length.
const WHOLE: u64 = u64::MAX;

/// A call of a library function.
pub struct Call<'a> {
    inst: Value,
    signature: &'a Signature,
    args: &'a [Datum],
    output: Vec<u8>,
}

impl Call<'_> {
    pub fn word(&self, index: usize) -> Run<Word> {
        self.args.get(index).map(|arg| arg[0]).ok_or(Ending::Undefined("calls a function with too few arguments"))
    }

    pub fn number(&self, index: usize) -> Run<u64> {
        address(&[self.word(index)?].into())
    }
}

impl Machine<'_> {
    /// Makes the call and gives what it printed, if the library has the function.
    pub fn call_library(
        &mut self,
        name: &str,
        inst: Value,
        signature: &Signature,
        args: &[Datum],
    ) -> Run<Option<Vec<u8>>> {
        let mut call = Call { inst, signature, args, output: Vec::new() };
        if let ("fabs" | "fabsf" | "fabsl" | "sqrt" | "sqrtf", [result], [param]) =
            (name, &signature.results[..], &signature.params[..])
            && (result.ty == param.ty && result.ty.is_float())
        {
            let (op, word) = (if name.starts_with("fabs") { Unary::FAbs } else { Unary::Sqrt }, call.word(0)?);
            let bits = ir::eval::evaluate(Op::Unary(op), param.ty, Flags::empty(), &[(param.ty, word.bits)]);
            let result = bits.filter(|_| word.unknown == 0).map_or(datum::undefined(param.ty), datum::scalar);
            self.finish_call(inst, &[result]);
            return Ok(Some(call.output));
        }
        let mut result = None;
        for group in
            [Self::call_control, Self::call_memory, Self::call_string, Self::call_output, Self::call_cxx_runtime]
        {
            if result.is_none() {
                result = group(self, name, &mut call)?;
            }
        }
        let Some(result) = result else { return Ok(None) };
        let code = &self.frame().function.body.code;
        let ty = code[call.inst].ty;
        let result = ty.is_int().then(|| datum::scalar(ty.truncate(result.into())));
        self.finish_call(call.inst, result.as_slice());
        Ok(Some(call.output))
    }

    fn call_control(&mut self, name: &str, call: &mut Call) -> Run<Option<u64>> {
        match name {
            "exit" | "_exit" | "_Exit" => Err(Ending::Exit(call.number(0)? as u8)),
            "abort" | "__assert_fail" => Err(Ending::Abort),
            "setjmp" | "_setjmp" | "__sigsetjmp" => {
                let landing =
                    Landing { depth: self.frames.len(), function: self.frame().function.symbol, call: call.inst };
                self.landings.insert(call.number(0)?, landing);
                Ok(Some(0))
            }
            "longjmp" | "_longjmp" | "siglongjmp" => {
                let is_live =
                    |at: &&Landing| self.frames.get(at.depth - 1).is_some_and(|f| f.function.symbol == at.function);
                let landing = self.landings.get(&call.number(0)?).filter(is_live);
                let &Landing { depth, call: inst, .. } =
                    landing.ok_or(Ending::Undefined("jumps to a call that has ended"))?;
                self.frames.drain(depth..).try_for_each(|frame| frame.release(&mut self.memory))?;
                call.inst = inst;
                Ok(Some(call.number(1)?.max(1)))
            }
            "abs" => Ok(Some((call.number(0)? as i32).unsigned_abs().into())),
            "labs" | "llabs" => Ok(Some((call.number(0)? as i64).unsigned_abs())),
            _ => Ok(None),
        }
    }

    pub fn call_memory(&mut self, name: &str, call: &mut Call) -> Run<Option<u64>> {
        Ok(Some(match name {
            "malloc" => self.memory.allocate(Region::Heap, call.number(0)?)?,
            "aligned_alloc" => self.memory.allocate(Region::Heap, call.number(1)?)?,
            "calloc" => {
                let size = call.number(0)?.saturating_mul(call.number(1)?);
                let block = self.memory.allocate(Region::Heap, size)?;
                self.fill(block, Word::known(0), size).map(|()| block)?
            }
            "realloc" => {
                let (old, size) = (call.number(0)?, call.number(1)?);
                let mut bytes = if old == 0 { Vec::new() } else { self.memory.free(Region::Heap, old)? };
                bytes.truncate(size as usize);
                let block = self.memory.allocate(Region::Heap, size)?;
                self.spend(size / 64)?;
                self.memory.write(block, &bytes).map(|()| block)?
            }
            "free" if call.number(0)? == 0 => 0,
            "free" => self.memory.free(Region::Heap, call.number(0)?).map(|_| 0)?,
            // The size of the destination is undefined until `ObjectSize` is answered.
            "__memcpy_chk" | "__memmove_chk" | "__memset_chk" if call.number(2)? > call.number(3).unwrap_or(WHOLE) => {
                return Err(Ending::Abort);
            }
            "memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk" => {
                self.copy(call.number(0)?, call.number(1)?, call.number(2)?).and(call.number(0))?
            }
            "memset" | "__memset_chk" => {
                self.fill(call.number(0)?, call.word(1)?, call.number(2)?).and(call.number(0))?
            }
            "memcmp" | "bcmp" => {
                let [first, second] = [0, 1].map(|index| self.known_bytes(call.number(index)?, call.number(2)?));
                first?.cmp(&second?) as i64 as u64
            }
            "memchr" => {
                let (start, wanted) = (call.number(0)?, call.number(1)? as u8);
                let found = self.known_bytes(start, call.number(2)?)?.iter().position(|&byte| byte == wanted);
                found.map_or(0, |index| start + index as u64)
            }
            _ => return Ok(None),
        }))
    }

    fn known_bytes(&mut self, start: u64, length: u64) -> Run<Vec<u8>> {
        let bytes: Option<_> =
            self.memory.read(start, length)?.iter().map(|byte| (byte.unknown == 0).then_some(byte.bits)).collect();
        self.spend(length / 64)?;
        bytes.ok_or(Ending::Undefined("depends on uninitialised memory"))
    }

    fn string(&mut self, call: &Call, index: usize, limit: u64) -> Run<Vec<u8>> {
        let text = self.memory.string(call.number(index)?, limit)?;
        self.spend(text.len() as u64 / 8).map(|()| text)
    }

    fn write_string(&mut self, to: u64, text: &[u8]) -> Run<()> {
        self.memory.write(to, &text.iter().chain(&[0]).map(|&bits| Byte::known(bits)).collect::<Vec<_>>())
    }

    fn call_string(&mut self, name: &str, call: &mut Call) -> Run<Option<u64>> {
        let limit = if matches!(name, "strncmp" | "strncpy" | "strncat") { call.number(2)? } else { WHOLE };
        Ok(Some(match name {
            "strlen" => self.string(call, 0, WHOLE)?.len() as u64,
            "strcmp" | "strncmp" => self.string(call, 0, limit)?.cmp(&self.string(call, 1, limit)?) as i64 as u64,
            "strcpy" | "strcat" | "strncat" => {
                let (to, text) = (call.number(0)?, self.string(call, 1, limit)?);
                let kept = if name == "strcpy" { 0 } else { self.string(call, 0, WHOLE)?.len() };
                self.write_string(to.wrapping_add(kept as u64), &text).map(|()| to)?
            }
            "strncpy" => {
                let (to, length) = (call.number(0)?, self.string(call, 1, limit)?.len());
                self.fill(to, Word::known(0), limit)?;
                self.copy(to, call.number(1)?, length as u64).map(|()| to)?
            }
            "strdup" => {
                let text = self.string(call, 0, WHOLE)?;
                let copy = self.memory.allocate(Region::Heap, text.len() as u64 + 1)?;
                self.write_string(copy, &text).map(|()| copy)?
            }
            "strchr" | "strrchr" => {
                let (start, wanted, text) = (call.number(0)?, call.number(1)? as u8, self.string(call, 0, WHOLE)?);
                let mut found = (start..).zip(text.into_iter().chain([0])).filter(|place| place.1 == wanted);
                if name == "strchr" { found.next() } else { found.last() }.map_or(0, |place| place.0)
            }
            _ => return Ok(None),
        }))
    }

    fn call_output(&mut self, name: &str, call: &mut Call) -> Run<Option<u64>> {
        call.output = match name {
            "fflush" => Vec::new(),
            "puts" => [self.string(call, 0, WHOLE)?, vec![b'\n']].concat(),
            "fputs" => self.string(call, 0, WHOLE)?,
            "putchar" | "putc" | "fputc" => {
                call.output.push(call.number(0)? as u8);
                return Ok(Some(call.output[0].into()));
            }
            "fwrite" => {
                call.output = self.known_bytes(call.number(0)?, call.number(1)?.saturating_mul(call.number(2)?))?;
                return call.number(2).map(Some);
            }
            "printf" | "vprintf" => self.formatted(name, call, 0)?,
            "fprintf" | "vfprintf" => self.formatted(name, call, 1)?,
            "sprintf" | "vsprintf" | "snprintf" | "vsnprintf" => {
                let is_bounded = name.ends_with("nprintf");
                let text = self.formatted(name, call, 1 + usize::from(is_bounded))?;
                if let Some(room) = if is_bounded { call.number(1)? } else { WHOLE }.checked_sub(1) {
                    self.write_string(call.number(0)?, &text[..text.len().min(room as usize)])?;
                }
                return Ok(Some(text.len() as u64));
            }
            _ => return Ok(None),
        };
        Ok(Some(call.output.len() as u64))
    }

    /// Formats by the argument at `index`. A name that starts with `v` takes the values from a `va_list`.
    fn formatted(&mut self, name: &str, call: &Call, index: usize) -> Run<Vec<u8>> {
        let template = self.string(call, index, WHOLE)?;
        if name.starts_with('v') {
            let field = call.number(index + 1)?.wrapping_add(if self.module.arch == Arch::X64 { 8 } else { 0 });
            let area = address(&self.memory.load(field, Type::I64)?)?;
            return format(&mut self.memory, &template, area);
        }
        let area = self.lay_out(&call.signature.params[index + 1..], &call.args[index + 1..])?;
        let text = format(&mut self.memory, &template, area)?;
        self.spend(text.len() as u64 / 8)?;
        self.memory.free(Region::Stack, area).map(|_| text)
    }
}
