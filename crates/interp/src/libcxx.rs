//! Enough of C++'s run-time library for test programs, as the Itanium ABI defines it.

use crate::datum::{self, Byte};
use crate::libc::Call;
use crate::machine::{Ending, Machine, Run, address};
use crate::memory::Region;
use ir::Type;

/// An object or one of its bases.
#[derive(Clone, Copy)]
struct Subobject {
    /// The address of its class's `type_info`.
    class: u64,
    address: u64,
    /// The inheritance is public all the way to it.
    is_public: bool,
}

impl Machine<'_> {
    pub fn call_cxx_runtime(&mut self, name: &str, call: &mut Call) -> Run<Option<u64>> {
        // `operator new` and `operator delete`, with or without a size, an alignment or `nothrow`.
        let is_operator = |prefixes: [&str; 2]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        Ok(Some(match name {
            _ if is_operator(["_Znwm", "_Znam"]) => self.memory.allocate(Region::Heap, call.number(0)?)?,
            _ if is_operator(["_ZdlPv", "_ZdaPv"]) => return self.call_memory("free", call),
            "__cxa_guard_acquire" => (self.read_integer(call.number(0)?, Type::I8)? == 0).into(),
            "__cxa_guard_release" => self.memory.write(call.number(0)?, &[Byte::known(1)]).map(|()| 0)?,
            "__cxa_guard_abort" => 0,
            "__cxa_pure_virtual" | "__cxa_deleted_virtual" | "_ZSt9terminatev" => return Err(Ending::Abort),
            "atexit" | "__cxa_atexit" | "__cxa_thread_atexit" => {
                let handler = self.memory.symbol_near(call.number(0)?).and_then(|it| self.functions.get(&it.0));
                let argument = call.word(1).map_or(datum::undefined(Type::I64), |word| [word].into());
                // A thread's objects are destroyed before the static ones.
                self.at_exit[usize::from(name == "__cxa_thread_atexit")].extend(handler.map(|&it| (it, argument)));
                0
            }
            "__dynamic_cast" => self.dynamic_cast(call.number(0)?, call.number(1)?, call.number(2)?)?,
            _ => return Ok(None),
        }))
    }

    fn read_integer(&mut self, at: u64, ty: Type) -> Run<u64> {
        address(&self.memory.load(at, ty)?)
    }

    /// The entry at this offset in bytes from where an object's vtable pointer points.
    fn vtable_entry(&mut self, object: u64, offset: i64) -> Run<u64> {
        let vtable = self.read_integer(object, Type::I64)?;
        self.read_integer(vtable.wrapping_add_signed(offset), Type::I64)
    }

    fn dynamic_cast(&mut self, object: u64, from: u64, to: u64) -> Run<u64> {
        let (to_top, class) = (self.vtable_entry(object, -16)?, self.vtable_entry(object, -8)?);
        let all = self.subobjects(class, object.wrapping_add(to_top))?;
        let shows_source =
            |parts: &[Subobject]| parts.iter().any(|it| (it.class, it.address, it.is_public) == (from, object, true));
        let targets: Vec<Subobject> = all.iter().copied().filter(|it| it.class == to).collect();
        let mut derived = Vec::new();
        for &target in &targets {
            if shows_source(&self.subobjects(to, target.address)?) {
                derived.push(target);
            }
        }
        let only = |found: &[Subobject]| {
            found.first().map(|it| it.address).filter(|&at| found.iter().all(|it| it.address == at))
        };
        let may_cross = shows_source(&all) && targets.iter().any(|it| it.is_public);
        Ok(only(&derived).or(only(&targets).filter(|_| may_cross)).unwrap_or(0))
    }

    /// The address of an object's base of this class, if that is public and the only one.
    pub fn public_base(&mut self, class: u64, object: u64, base: u64) -> Run<Option<u64>> {
        let mut found = self.subobjects(class, object)?;
        found.retain(|it| it.class == base);
        let public = found.iter().find(|it| it.is_public).map(|it| it.address);
        Ok(public.filter(|&at| found.iter().all(|it| it.address == at)))
    }

    /// The object and its bases. A virtual base appears once for each path to it.
    fn subobjects(&mut self, class: u64, address: u64) -> Run<Vec<Subobject>> {
        const VIRTUAL: i64 = 1;
        const PUBLIC: i64 = 2;
        let (mut found, mut pending) = (Vec::new(), vec![Subobject { class, address, is_public: true }]);
        while let Some(derived) = pending.pop() {
            self.spend(1)?;
            found.push(derived);
            let field = |offset: u64| derived.class.wrapping_add(offset);
            let kind = self.read_integer(field(0), Type::I64).ok().and_then(|vtable| self.memory.symbol_near(vtable));
            match kind.map(|(symbol, _)| self.module.symbols[symbol].name.as_str()) {
                Some("_ZTVN10__cxxabiv117__class_type_infoE") => {}
                Some("_ZTVN10__cxxabiv120__si_class_type_infoE") => {
                    pending.push(Subobject { class: self.read_integer(field(16), Type::I64)?, ..derived })
                }
                Some("_ZTVN10__cxxabiv121__vmi_class_type_infoE") => {
                    for index in 0..self.read_integer(field(20), Type::I32)? {
                        let class = self.read_integer(field(24 + 16 * index), Type::I64)?;
                        let flags = self.read_integer(field(32 + 16 * index), Type::I64)? as i64;
                        let offset = match flags & VIRTUAL {
                            0 => (flags >> 8) as u64,
                            _ => self.vtable_entry(derived.address, flags >> 8)?,
                        };
                        let is_public = derived.is_public && flags & PUBLIC != 0;
                        pending.push(Subobject { class, address: derived.address.wrapping_add(offset), is_public });
                    }
                }
                _ => return Err(Ending::Unsupported("the type information of another module")),
            }
        }
        Ok(found)
    }
}
