//! Addresses, loads, stores and allocations.

use super::builder::Builder;
use super::syntax::{POINTER, STREAMING, Ty, Value};
use sylvite_ir::{Allocation, ArrayId, Combine, ExprId, Memory, Op, Store, StoreMode, Type, VectorStore};
use sylvite_runtime::abi::{FAILED, SCRATCH_PADDING};

/// The largest array that goes on the stack unasked, and the most stack that one function uses for arrays.
const LARGEST_AUTOMATIC: u64 = 16 << 10;
const STACK_BUDGET: u64 = 128 << 10;

/// The positions of the fields of [`sylvite_runtime::abi::Context`].
#[derive(Clone, Copy)]
pub(super) enum Service {
    ParallelFor,
    Allocate,
    Free,
    HostCall,
    Cancel,
}

/// A bool takes a byte in memory.
fn in_memory(ty: Type) -> Type {
    if ty.is_bool() { Type::U8.with_lanes(ty.lanes) } else { ty }
}

impl Builder<'_, '_> {
    pub fn service(&mut self, service: Service) -> Value {
        self.read_word(&Value::global(POINTER, "%context"), service as usize, POINTER)
    }

    pub fn base(&mut self, array: ArrayId) -> Value {
        match self.shared.buffers.iter().position(|&buffer| buffer == array) {
            Some(slot) => self.read_word(&self.frame.clone(), slot, POINTER),
            None => self.arrays[&array].0.clone(),
        }
    }

    fn advance(&mut self, array: ArrayId, from: &Value, by: &Value) -> Value {
        let element = Ty::Of(in_memory(self.ir.array_info(array).ty));
        let lanes = if let Ty::Of(ty) = by.ty { ty.lanes } else { 1 };
        self.pure(Ty::Pointer(lanes), &[from, by], format!("getelementptr {element}, {from}, {by}"))
    }

    /// Each scope adds its own part, so an inner loop is left with a row's address, its counter and a constant.
    fn address(&mut self, array: ArrayId, index: ExprId) -> Value {
        let ((groups, constant), base) = (self.groups(index), self.base(array));
        groups.into_iter().chain(constant).fold(base, |address, part| self.advance(array, &address, &part))
    }

    /// Says that `array` may have changed here.
    pub fn touch(&mut self, array: ArrayId) {
        let version = Value::global(Ty::Void, self.fresh().to_string());
        self.versions.insert(array, self.here(version));
    }

    /// A read of `array`, which is shared and hoisted for as long as nothing writes to it.
    fn read(&mut self, array: ArrayId, ty: Type, inputs: &[&Value], instruction: String) -> Value {
        let (guard, version) = (self.guard(), self.versions.get(&array).cloned());
        let text =
            version.as_ref().map_or(instruction.clone(), |version| format!("{instruction} ; version {}", version.name));
        self.pure(ty, &[inputs, &[&guard], version.as_ref().as_slice()].concat(), text)
    }

    pub fn load(&mut self, e: ExprId) -> Value {
        let (ir, op, args) = (self.ir, self.ir.op(e), self.ir.args(e));
        let (array, ty) = (op.array().expect("it is a load"), in_memory(ir.ty(e)));
        let (address, align) = (self.address(array, args[0]), ty.bytes());
        let loaded = match (op, args.get(1).map(|&arg| self.value(arg))) {
            (Op::Address(_), _) => return self.convert("ptrtoint", &address, Type::U64),
            (_, None) => self.read(array, ty, &[&address], format!("load {}, {address}, align {align}", Ty::Of(ty))),
            (Op::LoadVector(_), Some(mask)) => self.masked_load("load", array, ty, &address, &mask),
            (_, Some(offsets)) if ir.ty(args[1]).lanes < ty.lanes => {
                self.runs(array, ty, &address, &offsets, ir.ty(args[1]))
            }
            (_, Some(offsets)) => {
                let addresses = self.advance(array, &address, &offsets);
                let mask = args.get(2).map_or(Value::constant(ty.mask(), 1), |&mask| self.value(mask));
                // Only 32-bit lanes can be gathered, and padding makes it safe to read that much of scratch memory.
                let widen =
                    ty.bits < 32 && self.arrays.contains_key(&array) && self.shared.target.has_gather(Type::U32);
                let gathered = self.masked_load(
                    "gather",
                    array,
                    if widen { Type::U32.with_lanes(ty.lanes) } else { ty },
                    &addresses,
                    &mask,
                );
                self.convert("trunc", &gathered, ty)
            }
        };
        if ir.ty(e).is_bool() { self.compare("icmp ne", &loaded, &Value::constant(ty, 0)) } else { loaded }
    }

    /// One short vector from each of `offsets`, which have type `from`, laid end to end.
    fn runs(&mut self, array: ArrayId, ty: Type, address: &Value, offsets: &Value, from: Type) -> Value {
        let run = ty.with_lanes(ty.lanes / from.lanes);
        let word =
            if run.bytes() * usize::from(run.lanes) > 8 { run } else { Type::U8.with_bits(run.bits * run.lanes as u8) };
        let mut load = |lane| {
            let offset = self.pure(from.scalar(), &[offsets], format!("extractelement {offsets}, i64 {lane}"));
            let address = self.advance(array, address, &offset);
            self.read(array, word, &[&address], format!("load {}, {address}, align {}", Ty::Of(word), ty.bytes()))
        };
        let parts: Vec<_> = (0..from.lanes).map(&mut load).collect();
        let whole = word.with_lanes(word.lanes * from.lanes);
        let insert = |so_far: Value, (lane, part): (usize, &Value)| match word.is_vector() {
            true => {
                let name = format!("llvm.vector.insert.{}.{}", so_far.ty.suffix(), part.ty.suffix());
                self.call(
                    &name,
                    whole,
                    &[&so_far, part, &Value::number(Type::I64, lane as i64 * i64::from(word.lanes))],
                )
            }
            false => self.pure(whole, &[&so_far, part], format!("insertelement {so_far}, {part}, i64 {lane}")),
        };
        let all = parts.iter().enumerate().fold(Value::global(whole, "poison"), insert);
        self.convert("bitcast", &all, ty)
    }

    fn masked_load(&mut self, kind: &str, array: ArrayId, ty: Type, address: &Value, mask: &Value) -> Value {
        let name = format!("llvm.masked.{kind}.{}.{}", Ty::Of(ty).suffix(), address.ty.suffix());
        let align = Value::number(Type::I32, self.ir.array_info(array).ty.bytes() as i64);
        let text = self.call_text(&name, ty.into(), &[address, &align, mask, &Value::constant(ty, 0)]);
        self.read(array, ty, &[address, mask], text)
    }

    fn stored_value(&mut self, e: ExprId) -> Value {
        let value = self.value(e);
        self.convert("zext", &value, in_memory(self.ir.ty(e)))
    }

    pub fn store(&mut self, store: &Store) {
        let (ty, value) = (self.ir.ty(store.value), self.stored_value(store.value));
        let address = self.address(store.array, store.at[0]);
        if let StoreMode::Atomic(combine) = store.mode {
            let prefix = if ty.is_float() {
                "f"
            } else if matches!(combine, Combine::Min | Combine::Max) && !ty.is_signed() {
                "u"
            } else {
                ""
            };
            let operation = format!("{combine:?}").to_lowercase();
            self.effect(ty, format_args!("atomicrmw {prefix}{operation} {address}, {value} monotonic"));
        } else {
            self.line(format_args!("store {value}, {address}, align {}", ty.bytes()));
        }
        self.touch(store.array);
    }

    pub fn store_vector(&mut self, store: &VectorStore) {
        let (ty, value) = (self.ir.ty(store.value), self.stored_value(store.value));
        let (mut address, bytes) = (self.address(store.array, store.base), ty.bytes() * usize::from(ty.lanes));
        if store.mask.is_some() || store.offsets.is_some() {
            if let Some(offsets) = store.offsets.map(|offsets| self.value(offsets)) {
                address = self.advance(store.array, &address, &offsets);
            }
            let mask = store.mask.map_or(Value::constant(ty.mask(), 1), |mask| self.value(mask));
            let name = format!(
                "llvm.masked.{}.{}.{}",
                if store.offsets.is_some() { "scatter" } else { "store" },
                value.ty.suffix(),
                address.ty.suffix()
            );
            let text = self.call_text(
                &name,
                Ty::Void,
                &[&value, &address, &Value::number(Type::I32, ty.bytes() as i64), &mask],
            );
            self.line(text);
        } else if let Some(wanted) = store.streaming.filter(|_| bytes >= 16 && bytes.is_power_of_two()) {
            // Only an aligned vector can bypass the cache.
            let (align, label) = (bytes.min(self.shared.target.vector_bytes()), self.fresh());
            let number = self.convert("ptrtoint", &address, Type::U64);
            let unwanted = self.value(self.ir.cast(Type::U64, self.ir.not(wanted)));
            let number = self.binary("or", &number, &unwanted);
            let excess = self.binary("and", &number, &Value::constant(Type::U64, align as u64 - 1));
            let aligned = self.compare("icmp eq", &excess, &Value::constant(Type::U64, 0));
            self.text(format_args!("  br {aligned}, label %stream{label}, label %cache{label}\n"));
            self.text(format_args!(
                "stream{label}:\n  store {value}, {address}, align {align}{STREAMING}\n  br label %stored{label}\n"
            ));
            self.text(format_args!(
                "cache{label}:\n  store {value}, {address}, align {}\n  br label %stored{label}\nstored{label}:\n",
                ty.bytes()
            ));
            self.streams = true;
        } else {
            self.line(format_args!("store {value}, {address}, align {}", ty.bytes()));
        }
        self.touch(store.array);
    }

    pub fn allocate(&mut self, allocation: &Allocation) {
        let (ir, array) = (self.ir, allocation.array);
        let bytes = ir.mul(allocation.dims[0].extent, ir.index(ir.array_info(array).ty.bytes() as i64));
        let limit = match allocation.memory {
            Memory::Heap => 0,
            Memory::Auto => LARGEST_AUTOMATIC,
            Memory::Stack | Memory::Register => STACK_BUDGET,
        };
        let size = ir.as_word(bytes).filter(|&size| size <= limit).map(|size| size + SCRATCH_PADDING as u64);
        if let Some(size) =
            size.filter(|&size| !self.stack.contains_key(&(array, size)) && self.stack_bytes + size <= STACK_BUDGET)
        {
            self.stack_bytes += size;
            let slot = self.alloca(size);
            self.stack.insert((array, size), slot);
        }
        let entry = size
            .and_then(|size| self.stack.get(&(array, size)))
            .map(|slot| (slot.clone(), false))
            .unwrap_or_else(|| {
                let (allocate, bytes) = (self.service(Service::Allocate), self.value(bytes));
                let memory = self.effect(
                    POINTER,
                    format_args!("call noalias align 64 ptr {}(ptr %context, {bytes})", allocate.name),
                );
                let found = self.compare("icmp ne", &memory, &Value::global(POINTER, "null"));
                self.leave_unless(&found, &Value::number(Type::I32, FAILED.into()));
                (memory, true)
            });
        self.arrays.insert(array, entry);
        self.touch(array);
    }

    pub fn free(&mut self, array: ArrayId) {
        self.versions.remove(&array);
        if let Some((memory, true)) = self.arrays.remove(&array) {
            let free = self.service(Service::Free);
            self.line(format_args!("call void {}(ptr %context, {memory})", free.name));
        }
    }
}
