//! Control flow, and the functions that parallel loops and long pipelines are split into.

use super::builder::{Builder, ScopeKind};
use super::memory::Service;
use super::syntax::{POINTER, Ty, Value};
use super::{ENTRY, Shared};
use sylvite_ir::{ArrayId, ExprId, Ir, Loop, LoopKind, Op, Stmt, Type, VarId, all_exprs, any_stmt, visit};
use sylvite_runtime::abi::CANCELLED;

/// In a longer pipeline, values are not kept from one stage to the next: LLVM's time would grow with their spans.
const LONGEST_BLOCK: usize = 48;

pub(super) fn entry(shared: &mut Shared, body: &[Stmt]) {
    let mut builder = Builder::new(shared);
    let stages = body.iter().filter(|stmt| any_stmt(std::slice::from_ref(stmt), &is_serial_loop)).count();
    for stmt in body {
        // Stages in functions of their own can be compiled in parallel.
        if stages > 2 && any_stmt(std::slice::from_ref(stmt), &is_serial_loop) && !is_one_parallel_loop(stmt) {
            builder.call_outlined(std::slice::from_ref(stmt));
        } else {
            builder.stmt(stmt);
        }
        if body.len() > LONGEST_BLOCK {
            builder.forget();
        }
    }
    builder.finish(ENTRY, "", "");
}

fn is_serial_loop(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For(looped) if looped.kind == LoopKind::Serial)
}

fn is_one_parallel_loop(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Produce { body, .. } => body.iter().all(is_one_parallel_loop),
        Stmt::For(looped) => looped.kind == LoopKind::Parallel,
        _ => false,
    }
}

/// The arrays that `block` may write.
fn written(ir: &Ir, block: &[Stmt]) -> Vec<ArrayId> {
    let mut arrays = Vec::new();
    visit(block, &mut |stmt| match stmt {
        Stmt::Host { args, .. } => arrays.extend(
            args.iter().filter_map(|&arg| if let Op::Address(array) = ir.op(arg) { Some(array) } else { None }),
        ),
        _ => arrays.extend(stmt.written()),
    });
    arrays.sort_unstable();
    arrays.dedup();
    arrays
}

impl Builder<'_, '_> {
    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.transient = Default::default();
        match stmt {
            Stmt::For(looped) if looped.kind == LoopKind::Parallel => self.parallel_loop(looped),
            Stmt::For(looped) => self.serial_loop(looped),
            Stmt::If { condition, then, otherwise } => self.branch(*condition, then, otherwise),
            Stmt::Let { var, value } => {
                let value = self.value(*value);
                self.vars.insert(*var, self.here(value));
            }
            Stmt::Store(store) => self.store(store),
            Stmt::StoreVector(store) => self.store_vector(store),
            Stmt::Allocate(allocation) => self.allocate(allocation),
            Stmt::Place { .. } => unreachable!("flattening removes origins"),
            Stmt::Free(array) => self.free(*array),
            Stmt::Produce { body, .. } => self.block(body),
            Stmt::Locked { lock, body } => self.locked(*lock, body),
            Stmt::Prefetch(address) => {
                let address = self.value(*address);
                let address = self.convert("inttoptr", &address, POINTER);
                let [read, keep, data] = [0, 3, 1].map(|flag| Value::number(Type::I32, flag));
                let text = self.call_text("llvm.prefetch.p0", Ty::Void, &[&address, &read, &keep, &data]);
                self.line(text);
            }
            Stmt::Host { site, args } => {
                let args: Vec<_> = args.iter().map(|&arg| self.word_value(arg)).collect();
                let (words, host) = (self.pack(&args), self.service(Service::HostCall));
                self.checked_call(format_args!("{}(ptr %context, i32 {site}, {words})", host.name));
                self.touch_all(std::slice::from_ref(stmt));
            }
        }
    }

    fn touch_all(&mut self, block: &[Stmt]) {
        written(self.ir, block).into_iter().for_each(|array| self.touch(array));
    }

    /// The bits of a scalar, extended with zeros.
    fn word_value(&mut self, e: ExprId) -> Value {
        let (value, ty) = (self.value(e), self.ir.ty(e));
        let bits = self.convert("bitcast", &value, if ty.is_bool() { ty } else { ty.unsigned() });
        self.convert("zext", &bits, Type::U64)
    }

    /// Puts each value in a word on the stack.
    fn pack(&mut self, values: &[Value]) -> Value {
        let words = self.scratch_words(values.len());
        for (slot, value) in values.iter().enumerate() {
            let address = self.word(&words, slot);
            self.line(format_args!("store {value}, {address}"));
        }
        words
    }

    /// Calls a function that returns a status, and passes on any but 0.
    fn checked_call(&mut self, call: std::fmt::Arguments) {
        let status = self.effect(Type::I32, format_args!("call i32 {call}"));
        let fine = self.compare("icmp eq", &status, &Value::constant(Type::I32, 0));
        self.leave_unless(&fine, &status);
    }

    fn branch(&mut self, condition: ExprId, then: &[Stmt], otherwise: &[Stmt]) {
        let (condition, label) = (self.value(condition), self.fresh());
        let changed = [then, otherwise].map(|block| written(self.ir, block)).concat();
        let before: Vec<_> = changed.iter().map(|array| self.versions.get(array).cloned()).collect();
        let [then, otherwise] = [then, otherwise].map(|block| {
            self.open(ScopeKind::Conditional);
            self.block(block);
            for (&array, version) in changed.iter().zip(&before) {
                _ = if let Some(version) = version {
                    self.versions.insert(array, version.clone())
                } else {
                    self.versions.remove(&array)
                };
            }
            self.close()
        });
        let skipped = if otherwise.is_empty() { "end" } else { "else" };
        self.text(format_args!("  br {condition}, label %then{label}, label %{skipped}{label}\nthen{label}:\n{then}  br label %end{label}\n"));
        if !otherwise.is_empty() {
            self.text(format_args!("else{label}:\n{otherwise}  br label %end{label}\n"));
        }
        self.text(format_args!("end{label}:\n"));
        changed.into_iter().for_each(|array| self.touch(array));
    }

    fn serial_loop(&mut self, looped: &Loop) {
        let (ir, label) = (self.ir, self.fresh());
        let (start, end) = (self.value(looped.min), self.value(ir.add(looped.min, looped.extent)));
        let runs = (ir.range(looped.extent).lo < 1).then(|| self.compare("icmp slt", &start, &end));
        self.open(if runs.is_some() { ScopeKind::Conditional } else { ScopeKind::Certain });
        self.open(ScopeKind::Repeated);
        self.vars.insert(looped.var, self.here(Value::global(Type::INDEX, format!("%i{label}"))));
        self.touch_all(&looped.body);
        // A loop that fills memory a vector at a time cannot run for long.
        let fills = any_stmt(
            &looped.body,
            &|stmt| matches!(stmt, Stmt::StoreVector(store) if ir.depends_on(store.base, looped.var)),
        );
        let nests = any_stmt(&looped.body, &|stmt| matches!(stmt, Stmt::For(_)));
        if ir.range(looped.extent).hi > if nests { 16 } else { 1 << 16 } && (nests || !fills) {
            self.poll();
        }
        self.block(&looped.body);
        let (body, before) = (self.close(), self.close());
        match runs {
            Some(runs) => self.line(format_args!("br {runs}, label %before{label}, label %after{label}")),
            None => self.line(format_args!("br label %before{label}")),
        }
        self.text(format_args!(
            "before{label}:\n{before}  br label %loop{label}\n\
             loop{label}:\n  %i{label} = phi i64 [{}, %before{label}], [%next{label}, %step{label}]\n{body}  br label %step{label}\n\
             step{label}:\n  %next{label} = add nsw i64 %i{label}, 1\n  %more{label} = icmp ne i64 %next{label}, {}\n  \
             br i1 %more{label}, label %loop{label}, label %after{label}\n\
             after{label}:\n",
            start.name, end.name
        ));
        self.touch_all(&looped.body);
    }

    /// Stops if the call has been cancelled.
    fn poll(&mut self) {
        let flag = self.service(Service::Cancel);
        let cancelled = self.effect(Type::I32, format_args!("load atomic i32, {flag} monotonic, align 4"));
        let fine = self.compare("icmp eq", &cancelled, &Value::constant(Type::I32, 0));
        self.leave_unless(&fine, &Value::number(Type::I32, CANCELLED.into()));
    }

    fn locked(&mut self, lock: ArrayId, body: &[Stmt]) {
        let (lock, label) = (self.base(lock), self.fresh());
        self.text(format_args!(
            "  br label %wait{label}\nwait{label}:\n  %held{label} = atomicrmw xchg {lock}, i32 1 acquire\n  \
             %free{label} = icmp eq i32 %held{label}, 0\n  br i1 %free{label}, label %hold{label}, label %wait{label}\nhold{label}:\n"
        ));
        // Other threads have written what the body writes.
        self.touch_all(body);
        self.held_locks.push(lock.clone());
        self.block(body);
        self.held_locks.pop();
        self.unlock(&lock);
    }

    fn parallel_loop(&mut self, looped: &Loop) {
        let count = self.value(looped.extent);
        let (task, closure) = self.outline(&looped.body, Some(looped.var));
        let parallel_for = self.service(Service::ParallelFor);
        self.checked_call(format_args!("{}(ptr %context, ptr @{task}, {closure}, {count})", parallel_for.name));
        self.touch_all(&looped.body);
    }

    fn call_outlined(&mut self, body: &[Stmt]) {
        let (task, closure) = self.outline(body, None);
        self.checked_call(format_args!("@{task}(ptr %context, {closure}, i64 0)"));
        self.touch_all(body);
    }

    /// Makes `body` a [`sylvite_runtime::abi::Task`] whose index is `counter`. Returns its name and closure.
    fn outline(&mut self, body: &[Stmt], counter: Option<VarId>) -> (String, Value) {
        let (ir, exprs) = (self.ir, all_exprs(body));
        let mut vars = ir.free_vars(&exprs);
        vars.retain(|var| self.vars.get(var).is_some_and(|value| self.is_available(value)));
        let mut arrays = written(ir, body);
        arrays.extend(ir.loads(&exprs).into_iter().filter_map(|load| ir.op(load).array()));
        visit(body, &mut |stmt| arrays.extend(if let Stmt::Locked { lock, .. } = stmt { Some(*lock) } else { None }));
        arrays.retain(|array| self.arrays.contains_key(array));
        arrays.sort_unstable();
        arrays.dedup();
        let values = vars.iter().map(|var| &self.vars[var]).chain(arrays.iter().map(|array| &self.arrays[array].0));
        let captured: Vec<Value> = [&self.frame].into_iter().chain(values).cloned().collect();

        let mut task = Builder::new(self.shared);
        let words = task.frame.clone();
        let mut unpacked = captured
            .iter()
            .enumerate()
            .map(|(slot, value)| task.read_word(&words, slot, value.ty))
            .collect::<Vec<_>>()
            .into_iter();
        task.frame = unpacked.next().expect("the frame is captured");
        task.vars.extend(
            vars.into_iter().zip(&mut unpacked).chain(counter.map(|var| (var, Value::global(Type::INDEX, "%index")))),
        );
        task.arrays.extend(arrays.into_iter().zip(unpacked.map(|address| (address, false))));
        task.block(body);
        let name = format!("task{}", task.shared.functions.len());
        task.finish(&name, "hidden ", ", i64 %index");
        self.declare(&name, format_args!("hidden i32 @{name}(ptr, ptr, i64)"));
        (name, self.pack(&captured))
    }
}
